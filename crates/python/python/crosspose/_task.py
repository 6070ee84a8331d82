"""Running native work so that Ctrl-C is heard, with keywords as its options."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, wait
from typing import Any, TypeVar

import numpy as np

from . import _native

T = TypeVar("T")

# `with` is a keyword in Python.
_RENAMED = {"levers": "with"}
# Every other option that is true or false is a switch, and off by default.
_TAKES_A_TRUTH_VALUE = {"soften"}


def _text(value: Any) -> str:
    if isinstance(value, str | bytes | os.PathLike):
        return os.fsdecode(value)
    return ",".join(map(_text, value)) if isinstance(value, Iterable) else str(value)


def _flag(name: str) -> str:
    return "--" + _RENAMED.get(name, name).replace("_", "-")


def _words(options: Mapping[str, Any]) -> Iterator[str]:
    """The options as a command line has them, so that their names, defaults and checks exist once."""
    for name, value in options.items():
        flag = _flag(name)
        if isinstance(value, bool | np.bool_):
            if name in _TAKES_A_TRUTH_VALUE:
                yield f"{flag}={str(value).lower()}"
            elif value:
                yield flag
        elif value is not None and (text := _text(value)):
            yield f"{flag}={text}"


def run(work: Callable[[_native.Task], T], options: Mapping[str, Any], *, writes: bool = False) -> T:
    """Runs `work` on a thread of its own, since only a main thread that is free hears Ctrl-C.

    Work that is interrupted stops at its next step. If it `writes`, that is waited for, so nothing changes afterwards.
    """
    task = _native.Task(list(_words(options)), list(map(_flag, options)))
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
