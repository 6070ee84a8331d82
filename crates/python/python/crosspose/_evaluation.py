"""Comparing methods."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import as_labels, name_of
from ._samples import Labels, Path, Source, gather
from ._task import run


@dataclass
class Request:
    """What to evaluate, and the files to read and write. The native module reads these fields."""

    methods: list[str] | None
    reports: list[Path]
    scores: Path | None
    imported_scores: list[Path]
    pairs: list[tuple[int, int, bool, int]] | None = None
    pairs_file: Path | None = None


def _as_paths(paths: Path | Iterable[Path] | None) -> list[Path]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths or [])


def _as_text(labels: Labels, what: str) -> list[str] | None:
    return None if labels is None else list(map(name_of, as_labels(labels, what)))


def _as_pairs(pairs: ArrayLike) -> list[tuple[int, int, bool, int]]:
    table = np.asarray(pairs, float)
    is_whole = np.isfinite(table) & (table >= 0) & (table < 2**53) & (table == table.round())
    if table.ndim != 2 or table.shape[1] not in (3, 4) or not is_whole.all() or (table[:, 2] > 1).any():
        raise ValueError("each pair must be two samples' indices, 1 or 0 for the same identity, and perhaps a fold")
    return [(a, b, bool(same), fold[0] if fold else 0) for a, b, same, *fold in table.astype(np.int64).tolist()]


def evaluate(
    samples: Source | None = None,
    identity: Labels = None,
    *,
    pose: Labels = None,
    split: Labels = None,
    camera: Labels = None,
    fold: Labels = None,
    pairs: Path | ArrayLike | None = None,
    methods: str | Iterable[str] = "auto",
    report: Path | Iterable[Path] | None = None,
    scores: Path | None = None,
    import_scores: Path | Iterable[Path] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Trains and tests each method, and returns what `crosspose evaluate --json` prints.

    Parameters
    ----------
    split, camera, fold : a label for each sample, as in a manifest's columns. `split` is "train", "gallery" or "probe".
        Without it or `fold`, identities are split at random.
    pairs : pairs to verify. A file or folder as for `--pairs`, or rows of (a, b, same) or (a, b, same, fold) in which
        a and b index the samples. Identities are then optional.
    methods : names, or "all" for those that the input allows. `nearest` and `cosine` are always added.
    report : one or more files to write, as .html, .tex, .md or .csv.
    scores : a folder to write every score to.
    import_scores : one or more files of other systems' scores. With these, `samples` is optional.
    options : the command's, such as `splits=10` or `ridge=0.1`.
    """
    if isinstance(methods, str):
        methods = methods.split(",")
    names = list(methods)
    request = Request(None if names == ["all"] else names, _as_paths(report), scores, _as_paths(import_scores))
    if isinstance(pairs, str | os.PathLike):
        request.pairs_file = pairs
    elif pairs is not None:
        request.pairs = _as_pairs(pairs)

    given = None
    if samples is not None:
        given = gather(samples, options, identity, pose, split, labelled=pairs is None)
        given.camera = _as_text(camera, "camera")
        given.fold = _as_text(fold, "fold")
    elif pairs is not None or not request.imported_scores:
        raise ValueError("there are no samples; give paths, images or vectors")
    writes = bool(request.reports or scores)
    return dict(json.loads(run(lambda task: _native.evaluate(task, given, request), options, writes=writes)))
