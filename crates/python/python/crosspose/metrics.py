"""The rates of `crosspose evaluate`, from any system's distances. Smaller is closer, so negate similarities.

Distances are compared as float32, and rates are fractions. docs/evaluation.md has the rules.
"""

import json
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arrays import as_floats, as_names, as_vectors
from ._task import run

__all__ = ["identification", "verification"]

_VERIFICATION = ["auc", "eer", "tar_at_far", "roc"]
_IDENTIFICATION = ["rank1", "rank5", "rank10", "rank1_interval", "cmc", "map", "map_interval", "fnir_at_fpir"]


def identification(distances: ArrayLike, probe_identity: ArrayLike, gallery_identity: ArrayLike) -> dict[str, Any]:
    """Ranks, CMC, mean average precision, open-set rates and the verification rates.

    `distances` has a row for each probe, and a column for each gallery sample. A tie counts against the probe.
    """
    matrix = as_vectors(distances)
    numbers: dict[str, int] = {}
    probes, gallery = (
        [numbers.setdefault(name, len(numbers)) for name in as_names(side)]
        for side in (probe_identity, gallery_identity)
    )
    if matrix.shape != (len(probes), len(gallery)):
        raise ValueError(f"the distances are {matrix.shape}, for {len(probes)} probes and a gallery of {len(gallery)}")
    rates = json.loads(run(lambda _: _native.identification(matrix, probes, gallery), {}))
    return {name: rates[name] for name in [*_IDENTIFICATION, "probes", "probes_without_mate", *_VERIFICATION]}


def verification(genuine: ArrayLike, impostor: ArrayLike) -> dict[str, Any]:
    """`auc`, `eer`, `tar_at_far` and the `roc`, from the distances of matched and of mismatched pairs."""
    a, b = as_floats(genuine).ravel(), as_floats(impostor).ravel()
    rates = json.loads(run(lambda _: _native.verification(a, b), {}))
    return {name: rates[name] for name in _VERIFICATION}
