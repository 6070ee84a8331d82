"""What every method does as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import Floats, as_vectors, stack_column
from ._model import Model, Side, is_probe, train
from ._samples import Labels, gather
from ._task import run


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: type) -> Any:
    """Makes a class's fields its keyword parameters, and leaves printing and comparing to scikit-learn."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


@parameters
class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The base of every method. Parameters are the options of `crosspose train`; None takes the default.

    Parameters
    ----------
    features : how X was made, such as "pixels" or "dinov2". With it the model can take images later, and `Auto` can
        use what it knows of them.
    pose_order, frontal : named poses from one side to the other, and the frontal pose.
    far, threshold, closed_set : the rule that a gallery decides by. With `far`, the fit is also calibrated on held-out
        identities, which takes three more fits.

    Attributes
    ----------
    model_ : the fitted `Model`, to save, inspect, or give to a `Gallery`.
    """

    _method: ClassVar[str]

    features: str | None = None
    pose_order: Sequence[str] | None = None
    frontal: str | float | None = None
    far: float | None = None
    threshold: float | None = None
    closed_set: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike, pose: Labels = None) -> Self:
        """Learns from a row of features for each sample, its identity, and its pose in degrees with 0 frontal."""
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        self.__dict__.pop("model_", None)
        self.model_ = train(self._vectors(X, reset=True, ensure_min_samples=2), y, pose=pose, **self._options())
        return self

    def transform(self, X: ArrayLike, pose: Labels = None, side: Side = "gallery") -> Floats:
        """Each sample in the learned space, where the method's distance is the squared Euclidean one.

        Only methods with a map for each pose read `pose`, and they classify it where it is missing. `side` matters
        only under cohort normalisation, as in `Auto`.
        """
        model, samples, as_probes = self._fitted(), gather(self._vectors(X), {}, pose=pose), is_probe(side)
        return run(lambda task: model._native.embed(task, samples, as_probes, False), {})

    def fit_transform(self, X: ArrayLike, y: ArrayLike, pose: Labels = None) -> Floats:
        """`fit`, and then `transform` with the same poses."""
        return self.fit(X, y, pose).transform(X, pose)

    def distances(
        self, probes: ArrayLike, gallery: ArrayLike, *, probe_pose: Labels = None, gallery_pose: Labels = None
    ) -> Floats:
        """A row for each probe, and a column for each gallery sample. Smaller is closer."""
        model, a, b = self._fitted(), self._vectors(probes), self._vectors(gallery)
        return model.distances(a, b, probe_pose=probe_pose, gallery_pose=gallery_pose)

    def score(self, X: ArrayLike, y: ArrayLike, pose: Labels = None) -> float:
        """Rank-1, with one sample of each identity enrolled: the most frontal, or without poses a seeded random one."""
        return float(self._fitted().test(self._vectors(X), y, pose=pose)["rank1"])

    def _options(self) -> dict[str, Any]:
        return {"method": self._method, "calibrate": self.far is not None, **self.get_params()}

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _vectors(self, X: ArrayLike, reset: bool = False, **checks: Any) -> Floats:
        # Values are checked natively, with the command line's messages.
        return as_vectors(validate_data(self, stack_column(X), reset=reset, ensure_all_finite=False, **checks))

    @property
    def _n_features_out(self) -> int:
        model = self._fitted()
        sample = gather(np.zeros((1, self.n_features_in_)), {})
        return run(lambda task: model._native.embed(task, sample, False, False), {}).shape[1]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
