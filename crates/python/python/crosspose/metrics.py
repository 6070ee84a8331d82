"""The rates of `crosspose evaluate`, from any system's distances. Smaller is closer, so negate similarities.

Distances are compared as float32, and rates are fractions. docs/evaluation.md has the rules.
"""

import json
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import as_floats, as_labels, as_names, as_vectors, name_of
from ._task import run

__all__ = ["identification", "verification"]

_VERIFICATION = ["auc", "eer", "tar_at_far", "roc"]
_IDENTIFICATION = ["rank1", "rank5", "rank10", "rank1_interval", "cmc", "map", "map_interval", "fnir_at_fpir"]


def _numbered(*sides: list[str]) -> list[list[int]]:
    """The names as numbers, which are equal where the names are."""
    numbers: dict[str, int] = {}
    return [[numbers.setdefault(name, len(numbers)) for name in side] for side in sides]


def _cameras(*sides: ArrayLike | None) -> list[list[int | None]] | None:
    """Each side's cameras as numbers, with None for one that is missing."""
    if all(side is None for side in sides):
        return None
    if any(side is None for side in sides):
        raise ValueError("give both probe_camera and gallery_camera, or neither")
    (missing,), *numbered = _numbered([""], *(list(map(name_of, as_labels(side, "camera"))) for side in sides))
    return [[None if number == missing else number for number in side] for side in numbered]


def identification(
    distances: ArrayLike,
    probe_identity: ArrayLike,
    gallery_identity: ArrayLike,
    *,
    probe_camera: ArrayLike | None = None,
    gallery_camera: ArrayLike | None = None,
) -> dict[str, Any]:
    """Ranks, CMC, mean average precision, open-set rates and the verification rates.

    `distances` has a row for each probe, and a column for each gallery sample. A tie counts against the probe. With
    cameras, gallery samples that have a probe's identity and camera are left out, and ranks count samples.
    """
    matrix = as_vectors(distances)
    probes, gallery = _numbered(as_names(probe_identity), as_names(gallery_identity))
    cameras = _cameras(probe_camera, gallery_camera)
    if matrix.shape != (len(probes), len(gallery)):
        raise ValueError(f"the distances are {matrix.shape}, for {len(probes)} probes and a gallery of {len(gallery)}")
    rates = json.loads(run(lambda _: _native.identification(matrix, probes, gallery, cameras), {}))
    return {name: rates[name] for name in [*_IDENTIFICATION, "probes", "probes_without_mate", *_VERIFICATION]}


def verification(genuine: ArrayLike, impostor: ArrayLike) -> dict[str, Any]:
    """`auc`, `eer`, `tar_at_far` and the `roc`, from the distances of matched and of mismatched pairs."""
    a, b = as_floats(genuine).ravel(), as_floats(impostor).ravel()
    rates = json.loads(run(lambda _: _native.verification(a, b), {}))
    return {name: rates[name] for name in _VERIFICATION}
