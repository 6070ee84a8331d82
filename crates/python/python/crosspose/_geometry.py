"""Angles and paths between subspaces."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native


def _basis(basis: ArrayLike) -> NDArray[np.float64]:
    array = np.require(basis, np.float64, "A")
    if array.ndim != 2 or array.size == 0:
        raise ValueError(f"a subspace is a matrix with orthonormal columns, but this has the shape {array.shape}")
    return array


class Geodesic:
    """The shortest path between two subspaces. Each is a matrix with orthonormal columns, and both have one shape."""

    def __init__(self, start: ArrayLike, end: ArrayLike) -> None:
        self._native = _native.Geodesic(_basis(start), _basis(end))

    @property
    def angles(self) -> NDArray[np.float64]:
        """The principal angles in radians, smallest first."""
        return np.array(self._native.angles())

    def at(self, t: float) -> NDArray[np.float64]:
        """An orthonormal basis of the subspace at time `t`: the start at 0, and one that spans the end at 1."""
        return self._native.at(t)


def principal_angles(a: ArrayLike, b: ArrayLike) -> NDArray[np.float64]:
    """The principal angles between two orthonormal bases of one shape, in radians, smallest first."""
    return Geodesic(a, b).angles
