"""Exact search in memory."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats, as_names, as_vectors


class Index:
    """Vectors in memory, for exact search by squared Euclidean distance.

    It keeps its own copy of them, and a compact one of a quarter the size. `identity` has a label for each row; by
    default each row is its own identity, numbered from 0.
    """

    def __init__(self, vectors: ArrayLike, identity: ArrayLike | None = None) -> None:
        vectors = as_vectors(vectors)
        self._labels, numbers = None, np.arange(len(vectors))
        if identity is not None:
            _, first, numbers = np.unique(as_names(identity), return_index=True, return_inverse=True)
            self._labels = np.ravel(identity)[first]
        self._native = _native.Index(vectors, numbers.astype(np.uint64))

    def search(self, probes: ArrayLike, k: int = 10) -> tuple[Floats, NDArray[Any]]:
        """The distances and labels of each probe's `k` nearest distinct identities, or of all if there are fewer."""
        distances, numbers = self._native.search(as_vectors(probes), k)
        return distances, numbers if self._labels is None else self._labels[numbers]
