"""The methods as scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

import crosspose
from crosspose import AAM, ADPR, KISSME, Auto, _native, estimators

METHODS = [vars(estimators)[name] for name in crosspose.__all__ if name in vars(estimators) and name != "Estimator"]
WITHOUT_POSES = [Auto, crosspose.Nearest, crosspose.PCA, crosspose.FLDA, KISSME, crosspose.XQDA]
EXCEPTIONS = {"check_array_api_input": "crosspose computes on NumPy arrays in main memory, and claims no other kind"}


def with_made_up_poses(method):
    """scikit-learn's checks cannot pass `pose`, so each identity's samples take two poses in turn."""

    def fit(self, X, y, pose=None):
        if y is not None:
            labels = np.ravel(np.asarray(y))
            pose = [30.0 * (np.count_nonzero(labels[:row] == label) % 2) for row, label in enumerate(labels)]
        return method.fit(self, X, y, pose)

    name = f"Posed{method.__name__}"
    globals()[name] = type(name, (method,), {"fit": fit, "__module__": __name__})
    return globals()[name]


CHECKED = [method if method in WITHOUT_POSES else with_made_up_poses(method) for method in METHODS]


@pytest.mark.filterwarnings("ignore:too few identities")
@pytest.mark.parametrize("method", CHECKED)
def test_scikit_learns_checks_pass_but_for_the_named_exceptions(method):
    checks = [pair for pair in estimator_checks_generator(method()) if pair[1].func.__name__ not in EXCEPTIONS]
    assert len(checks) > 40
    for estimator, check in checks:
        check(estimator)


def test_every_method_and_option_of_the_command_line_is_a_parameter():
    offered = {name: set(options) for name, options in _native.options_of()}
    shared = crosspose.Nearest().get_params().keys()
    covered = set()
    for estimator in [method() for method in METHODS] + [crosspose.SCDL(kissme=True), crosspose.CFDL(kissme=True)]:
        options = estimator._options()
        name = options.pop("method")
        own = {"with" if key == "levers" else key for key in options.keys() - shared - {"calibrate"}}
        assert own == offered[name], name
        covered.add(name)
    assert covered == offered.keys()


@pytest.mark.parametrize("method", METHODS)
def test_a_pickled_or_cloned_estimator_gives_the_same_vectors(method, data, unseen):
    fitted = method().fit(data.X, data.y, pose=data.pose)
    expected = fitted.transform(unseen.X)
    assert expected.dtype == np.float32 and expected.shape == (len(unseen.X), len(fitted.get_feature_names_out()))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).transform(unseen.X), expected)
    np.testing.assert_array_equal(clone(fitted).fit(data.X, data.y, pose=data.pose).transform(unseen.X), expected)


@pytest.mark.parametrize("method", [method for method in METHODS if method is not AAM])
def test_the_distance_is_the_squared_euclidean_one_between_transformed_vectors(method, data, unseen):
    fitted = method().fit(*data)
    probes, gallery = fitted.transform(unseen.X[:9], side="probe"), fitted.transform(unseen.X[9:])
    expected = euclidean_distances(probes.astype(float), gallery.astype(float), squared=True)
    np.testing.assert_allclose(fitted.distances(unseen.X[:9], unseen.X[9:]), expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("method", [Auto, ADPR, AAM, KISSME])
def test_learning_beats_the_plain_features_on_unseen_identities(method, data, unseen):
    assert method().fit(*data).score(*unseen) > crosspose.Nearest().fit(*data).score(*unseen) + 0.2


def test_the_score_is_rank_one_against_a_frontal_gallery(data, unseen):
    fitted = crosspose.PCA().fit(*data)
    X, y, pose = (part[::2] for part in unseen)
    best = fitted.distances(X[pose != 0], X[pose == 0]).argmin(1)
    assert fitted.score(X, y, pose) == pytest.approx(np.mean(y[pose == 0][best] == y[pose != 0]))


def test_it_is_a_step_of_a_pipeline(data):
    pipeline = make_pipeline(StandardScaler(), ADPR(), KNeighborsClassifier(1))
    pipeline.fit(data.X[::2], data.y[::2], adpr__pose=data.pose[::2])
    plain = make_pipeline(StandardScaler(), KNeighborsClassifier(1)).fit(data.X[::2], data.y[::2])
    assert pipeline.score(data.X[1::2], data.y[1::2]) >= max(0.95, plain.score(data.X[1::2], data.y[1::2]))


@pytest.mark.parametrize("jobs", [None, 2])
def test_a_grid_search_over_identities_finds_the_better_dimension(jobs, data):
    search = GridSearchCV(ADPR(), {"dimension": [1, 12]}, cv=GroupKFold(2), n_jobs=jobs, error_score="raise")
    assert search.fit(data.X, data.y, groups=data.y, pose=data.pose).best_params_ == {"dimension": 12}


def test_poses_can_be_routed_to_fit_and_score(data):
    with sklearn.config_context(enable_metadata_routing=True):
        routed = ADPR().set_fit_request(pose=True).set_score_request(pose=True)
        search = GridSearchCV(routed, {"ridge": [0.03]}, cv=GroupKFold(2), error_score="raise")
        search.fit(data.X, data.y, groups=data.y, pose=data.pose)
    train, test = next(GroupKFold(2).split(data.X, groups=data.y))
    by_hand = ADPR().fit(*(part[train] for part in data)).score(*(part[test] for part in data))
    assert search.cv_results_["split0_test_score"][0] == by_hand


def test_fit_transform_gives_the_poses_to_both_steps(data):
    # The labels contradict the features, so a classified pose would give other vectors.
    pose = np.roll(data.pose, 1)
    expected = crosspose.CCA().fit(data.X, data.y, pose).transform(data.X, pose)
    np.testing.assert_array_equal(crosspose.CCA().fit_transform(data.X, data.y, pose=pose), expected)


def test_data_frames_go_in_and_come_out(data):
    frame = pd.DataFrame(data.X).add_prefix("x")
    found = ADPR().set_output(transform="pandas").fit_transform(frame, pd.Series(data.y), pose=pd.Series(data.pose))
    assert found.columns[0] == "adpr0"
    np.testing.assert_array_equal(found, ADPR().fit(*data).transform(data.X))


def test_a_failed_fit_leaves_no_model_behind(data):
    fitted = ADPR().fit(*data)
    with pytest.raises(ValueError, match="pose"):
        fitted.fit(data.X[:, :5], data.y)
    with pytest.raises(NotFittedError):
        fitted.transform(data.X[:, :5])
