"""Comparing methods."""

import json
from collections.abc import Iterable
from typing import Any

from . import _native
from ._samples import Labels, Source, gather
from ._task import run


def evaluate(
    samples: Source,
    identity: Labels = None,
    *,
    pose: Labels = None,
    split: Labels = None,
    methods: str | Iterable[str] = "auto",
    **options: Any,
) -> dict[str, Any]:
    """Trains and tests each method, and returns what `crosspose evaluate --json` prints.

    `split` says "train", "gallery" or "probe" for each sample; without it, identities are split at random. `methods`
    may be "all", and `nearest` is always added. `options` are the command's, such as `splits=10` or `ridge=0.1`.
    """
    if isinstance(methods, str):
        methods = [name for name, _ in _native.options_of()] if methods == "all" else methods.split(",")
    given, names = gather(samples, options, identity, pose, split, labelled=True), list(methods)
    return dict(json.loads(run(lambda task: _native.evaluate(task, given, names), options)))
