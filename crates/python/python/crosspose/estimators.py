"""The methods as scikit-learn estimators. docs/methods.md describes each, with its parameters' defaults.

`levers` is the command line's `--with`: any of "histograms", "kernel", "unit-length" and "cohort".
"""

from collections.abc import Sequence
from typing import Any, Literal

from ._estimator import Estimator, parameters


@parameters
class Auto(Estimator):
    """The method with nothing to tune: metrics on several views of the features, weighed by cross-validation.

    It needs no poses. `without` takes away any of "histograms", "kernel", "cohort" and "fusion".
    """

    _method = "auto"
    dimension: int | None = None
    regions: int | None = None
    without: Sequence[str] | None = None


@parameters
class Nearest(Estimator):
    """The yardstick: the features as they are."""

    _method = "nearest"


@parameters
class Cosine(Estimator):
    """The other yardstick: the angle between the features as they are."""

    _method = "cosine"


@parameters
class _Learned(Estimator):
    dimension: int | None = None
    levers: Sequence[str] | None = None


@parameters
class _Ridged(_Learned):
    ridge: float | None = None


@parameters
class PCA(_Learned):
    """Principal components. It needs no poses."""

    _method = "pca"


@parameters
class FLDA(_Ridged):
    """Fisher's linear discriminant, with shrinkage. It needs no poses."""

    _method = "flda"


@parameters
class KISSME(_Ridged):
    """The likelihood ratio of matched and mismatched pairs' differences. It needs no poses."""

    _method = "kissme"


@parameters
class XQDA(_Ridged):
    """KISSME inside a discriminant subspace. Given poses, only pairs from two different ones count."""

    _method = "xqda"
    regions: int | None = None


@parameters
class _Geodesic(_Ridged):
    regions: int | None = None
    intermediates: int | None = None
    sets: int | None = None
    blocks: int | None = None


@parameters
class ADPR(_Geodesic):
    """Aligned discriminative pose robust descriptors. Fitting needs poses; transforming does not."""

    _method = "adpr"
    preset: Literal["paper"] | None = None
    concatenate: bool = False
    no_alignment: bool = False
    unfolded: bool = False


@parameters
class DPFD(_Geodesic):
    """ADPR's predecessor. Fitting needs poses. Its vectors are long, so `distances` is much the quicker."""

    _method = "dpfd"


@parameters
class AAM(_Ridged):
    """Associate appearance manifolds. Fitting needs poses.

    Its score is no distance between two vectors. `distances`, `score` and a `Gallery` use all of it; `transform` gives
    the mapped vectors, whose distance leaves out the manifold term.
    """

    _method = "aam"
    preset: Literal["paper"] | None = None
    pairwise: bool = False
    regions: int | None = None
    alpha: float | None = None
    score_alpha: float | None = None
    solver: Literal["anchored", "whitened", "descent"] | None = None
    anchor: float | None = None
    iterations: int | None = None
    no_manifold: bool = False
    no_unit_length: bool = False


@parameters
class _PerPose(_Learned):
    regions: int | None = None
    components: int | None = None
    no_unit_length: bool = False


@parameters
class PLS(_PerPose):
    """Partial least squares, with a map for each pose. Fitting needs poses."""

    _method = "pls"


@parameters
class CCA(_PerPose, _Ridged):
    """Canonical correlation analysis, with a map for each pose. Fitting needs poses."""

    _method = "cca"


@parameters
class MvDA(_PerPose, _Ridged):
    """Multi-view discriminant analysis, with a map for each pose. Fitting needs poses."""

    _method = "mvda"


@parameters
class GMA(_PerPose, _Ridged):
    """Generalised multiview analysis, with a map for each pose. Fitting needs poses."""

    _method = "gma"
    alpha: float | None = None


@parameters
class CDEF(_PerPose, _Ridged):
    """Common discriminant feature extraction, with a map for each pose. Fitting needs poses."""

    _method = "cdef"
    alpha: float | None = None
    beta: float | None = None


@parameters
class _Iterated(_Ridged):
    regions: int | None = None
    alpha: float | None = None
    iterations: int | None = None


@parameters
class MDS(_Iterated):
    """Multidimensional scaling towards the frontal views' distances. Fitting needs poses."""

    _method = "mds"


@parameters
class _Dictionaries(_Iterated):
    sparsity: float | None = None
    kissme: bool = False

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        options["method"] += "+kissme" if options.pop("kissme") else ""
        return options


@parameters
class SCDL(_Dictionaries):
    """Semi-coupled dictionary learning, followed by KISSME if `kissme` is true. Fitting needs poses."""

    _method = "scdl"


@parameters
class CFDL(_Dictionaries):
    """Coupled dictionary and feature space learning, followed by KISSME if `kissme` is true. Fitting needs poses."""

    _method = "cfdl"
