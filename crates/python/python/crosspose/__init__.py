"""Recognise faces and objects from another viewpoint than the enrolled one.

    gallery = crosspose.Gallery("people.gallery", faces=True)
    gallery.enroll("known")
    gallery.identify("party.jpg")

On your own features, the methods are scikit-learn estimators: `ADPR().fit(X, y, pose=pose).transform(X)`.
Models and galleries are the same files as the command line's.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import _native, metrics
from ._evaluation import evaluate
from ._gallery import Added, Answer, Counts, Gallery, Match
from ._geometry import Geodesic, principal_angles
from ._index import Index
from ._model import Model, Verdict, cluster, detect, extract, train

if TYPE_CHECKING:
    from .estimators import (
        AAM,
        ADPR,
        CCA,
        CDEF,
        CFDL,
        DPFD,
        FLDA,
        GMA,
        KISSME,
        MDS,
        PCA,
        PLS,
        SCDL,
        XQDA,
        Auto,
        Cosine,
        Estimator,
        MvDA,
        Nearest,
    )

__version__: str = _native.VERSION
__all__ = [
    "AAM",
    "ADPR",
    "CCA",
    "CDEF",
    "CFDL",
    "DPFD",
    "FLDA",
    "GMA",
    "KISSME",
    "MDS",
    "PCA",
    "PLS",
    "SCDL",
    "XQDA",
    "Added",
    "Answer",
    "Auto",
    "Cosine",
    "Counts",
    "Estimator",
    "Gallery",
    "Geodesic",
    "Index",
    "Match",
    "Model",
    "MvDA",
    "Nearest",
    "Verdict",
    "cluster",
    "detect",
    "evaluate",
    "extract",
    "metrics",
    "principal_angles",
    "train",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        # scikit-learn takes a second to import, which the command and a gallery's user need not wait for.
        if name in __all__:
            return getattr(import_module(".estimators", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
