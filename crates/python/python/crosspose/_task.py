"""Running native work so that Ctrl-C is heard, with keywords as its options."""

import json
import math
import os
import threading
import warnings
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from . import _native

T = TypeVar("T")

# `with` is a keyword in Python.
_RENAMED = {"levers": "with"}


@dataclass
class Keywords:
    """A call's keywords. The native module reads these fields, and checks the declared ones' names and values."""

    declared: str
    vectors: Any
    weights: list[Any]
    face_detector: Any
    face_network: Any
    skip_broken: bool


def _plain(value: Any) -> Any:
    """The value in a form that JSON has."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value) or None
    if isinstance(value, Iterable):
        return list(map(_plain, value))
    is_plain = value is None or isinstance(value, int) or isinstance(value, float) and math.isfinite(value)
    return value if is_plain else str(value)


def _keywords(
    vectors: Any = None,
    weights: Any = None,
    face_detector: Any = None,
    face_network: Any = None,
    skip_broken: bool = False,
    **declared: Any,
) -> Keywords:
    paths = [weights] if isinstance(weights, str | os.PathLike) else list(weights or [])
    options = {_RENAMED.get(name, name): _plain(value) for name, value in declared.items()}
    return Keywords(json.dumps(options), vectors, paths, face_detector, face_network, bool(skip_broken))


def run(work: Callable[[_native.Task], T], options: Mapping[str, Any], *, writes: bool = False) -> T:
    """Runs `work` on a thread of its own, since only a main thread that is free hears Ctrl-C.

    Work that is interrupted stops at its next step. If it `writes`, that is waited for, so nothing changes afterwards.
    """
    task = _native.Task(_keywords(**options))
    result: Future[T] = Future()

    def target() -> None:
        try:
            result.set_result(work(task))
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=target, daemon=True).start()
    try:
        # Windows cannot interrupt a wait that has no timeout.
        while not wait([result], timeout=0.1).done:
            pass
    except BaseException:
        task.cancel()
        if writes:
            wait([result])
        raise
    for warning in task.warnings():
        warnings.warn(warning, stacklevel=3)
    return result.result()
