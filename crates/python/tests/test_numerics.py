"""Search, metrics and geometry against NumPy, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score, roc_auc_score, top_k_accuracy_score

from crosspose import Geodesic, Index, metrics, principal_angles


def test_search_is_brute_force():
    random = np.random.default_rng(0)
    gallery, probes = random.normal(size=(3000, 70)), random.normal(size=(50, 70))
    exact = cdist(probes, gallery, "sqeuclidean")
    distances, rows = Index(gallery).search(probes, 7)
    np.testing.assert_array_equal(rows, exact.argsort(1)[:, :7])
    np.testing.assert_allclose(distances, np.sort(exact, 1)[:, :7], rtol=1e-5)


def test_search_gives_distinct_labels_as_they_were_given():
    distances, labels = Index([[0], [1], [2], [5]], [30, 30, 4, 100]).search([0.75], k=10)
    assert labels.tolist() == [[30, 4, 100]] and distances.tolist() == [[0.0625, 1.5625, 18.0625]]
    assert Index([[0], [1]], ["b", "a"]).search([[0], [1]], 1)[1].tolist() == [["b"], ["a"]]
    assert Index(np.zeros((0, 2))).search([1, 2])[1].shape == (1, 0)
    assert len(Index([[0, 1]]).search(np.zeros((0, 2)))[0]) == 0


def test_an_index_outlives_changes_to_its_array():
    vectors = np.eye(3, dtype=np.float32)
    index = Index(vectors)
    vectors[:] = 0
    assert index.search([0, 0, 1], 1)[0].tolist() == [[0]]


def test_identification_rates_are_scikit_learns():
    random = np.random.default_rng(0)
    probes, gallery = random.integers(0, 12, 200), np.arange(12)
    same = probes[:, None] == gallery
    distances = (random.normal(size=same.shape) - same).astype(np.float32)
    rates = metrics.identification(distances, probes, gallery.astype(str))
    assert rates["rank1"] == pytest.approx(top_k_accuracy_score(probes, -distances, k=1))
    assert rates["rank5"] == pytest.approx(top_k_accuracy_score(probes, -distances, k=5))
    assert rates["map"] == pytest.approx(average_precision_score(same, -distances, average="samples"))
    assert rates["auc"] == pytest.approx(roc_auc_score(same.ravel(), -distances.ravel()))


def test_verification_rates_are_bob_measures():
    genuine, impostor = np.array([0.9, 0.8, 0.6, 0.5, 0.3]), np.array([0.7, 0.5, 0.4, 0.35, 0.2, 0.15, 0.1, 0.05])
    rates = metrics.verification(-genuine, -impostor)
    # From bob.measure 6.1.1.
    assert (rates["auc"], rates["eer"]) == pytest.approx((0.8375, 0.225))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.identification([[1, 2]], ["a", "b"], ["a", "b"]), "2 probes"),
        (lambda: metrics.identification([[1, np.nan]], ["a"], ["a", "b"]), "number"),
        (lambda: metrics.identification([[1, 2]], ["c"], ["a", "b"]), "gallery"),
        (lambda: metrics.verification([1, np.nan], [2]), "genuine distance 1"),
        (lambda: metrics.verification([], [2]), "genuine and impostor"),
        (lambda: principal_angles([[2], [0]], [[1], [0]]), "orthonormal"),
        (lambda: principal_angles(np.eye(3), np.eye(3)[:, :2]), "one shape"),
    ],
)
def test_bad_input_is_a_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_angles_are_scipys_and_grow_evenly_along_the_geodesic():
    random = np.random.default_rng(0)
    start, end = (np.linalg.qr(random.normal(size=(20, 4)))[0] for _ in range(2))
    angles = subspace_angles(start, end)[::-1]
    np.testing.assert_allclose(principal_angles(start, np.asfortranarray(end)), angles)
    np.testing.assert_allclose(subspace_angles(start, Geodesic(start, end).at(0.3))[::-1], 0.3 * angles)
