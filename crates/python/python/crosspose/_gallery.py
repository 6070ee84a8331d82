"""Enrolling and identifying."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from . import _native
from ._arrays import as_names
from ._model import Model
from ._samples import Labels, Path, Source, gather, is_path
from ._task import run

if TYPE_CHECKING:
    from .estimators import Estimator

T = TypeVar("T")


class Added(NamedTuple):
    """Templates that are new, and those that their identity already had."""

    templates: int
    duplicates: int


class Counts(NamedTuple):
    """How much a gallery holds."""

    identities: int
    templates: int


class Match(NamedTuple):
    """An enrolled identity, and the distance to its nearest template."""

    identity: str
    distance: float


class Answer(NamedTuple):
    """A probe's path or row, who it is or None for unknown, and the nearest identities, best first."""

    probe: str
    identity: str | None
    matches: list[Match]


class Gallery:
    """Enrolled templates, in a file or at a `postgres://` URL. Each change is all or nothing.

    `model` is a `Model`, a fitted estimator or a model file. It creates the gallery if there is none, and must
    otherwise be the gallery's own. Identities are stored as text, so one enrolled as 7 is answered as "7".
    """

    def __init__(self, place: Path, model: "Model | Estimator | Path | None" = None) -> None:
        given: Any = model
        if given is not None and not isinstance(given, Model):
            given = Model.load(given) if is_path(given) else given._fitted()
        native = None if given is None else given._native
        opened = run(lambda _: _native.Gallery(place, native), {})
        self._opened: _native.Gallery | None = opened
        self._shown, self._process, self._turn = opened.place, os.getpid(), threading.Lock()

    def _run(self, work: Callable[[_native.Gallery, _native.Task], T], *, writes: bool = False, **options: Any) -> T:
        opened = self._opened
        if opened is None:
            raise ValueError(f"{self._shown}: the gallery is closed")
        if self._process != os.getpid():
            raise ValueError(f"{self._shown}: a gallery's connection cannot cross a fork; open it in each process")

        def in_turn(task: _native.Task) -> T:
            # Calls wait here. In the native pool, one could be started on the very thread that has the gallery.
            with self._turn:
                return work(opened, task)

        return run(in_turn, options, writes=writes)

    @property
    def model(self) -> Model:
        """The model that it holds."""
        return Model(self._run(lambda own, _: own.model()))

    def enroll(self, samples: Source, identity: Labels = None, *, pose: Labels = None, **options: Any) -> Added:
        """Adds samples. `identity` is one name for all or one for each, in place of a manifest's or folder's."""
        given = gather(samples, options, identity, pose, labelled=True)
        return Added(*self._run(lambda own, task: own.enroll(task, given), writes=True, **options))

    def identify(
        self, probes: Source, *, top: int = 5, pose: Labels = None, approximate: bool = False, **options: Any
    ) -> list[Answer]:
        """An answer for each probe, in order. `far=` or `threshold=` replaces the model's own rule for this call."""
        given = gather(probes, options, pose=pose)
        answers = self._run(lambda own, task: own.identify(task, given, top, approximate), **options)
        return [Answer(probe, identity, list(map(Match._make, matches))) for probe, identity, matches in answers]

    def remove(self, *identities: Any) -> int:
        """Erases all of these identities or, if one is not enrolled, none. Returns the number of templates removed."""
        return self._run(lambda own, _: own.remove(as_names(identities)), writes=True)

    def identities(self) -> dict[str, int]:
        """Each identity's number of templates, in order of name."""
        return dict(self._run(lambda own, _: own.identities()))

    def check(self) -> Counts:
        """Reads everything, and raises if any of it is damaged."""
        return Counts(*self._run(lambda own, _: own.check()))

    def copy_to(self, place: Path) -> Added:
        """Adds all its templates to another gallery, which is created if need be."""
        return Added(*self._run(lambda own, _: own.copy_to(place), writes=True))

    def export(self, file: Path) -> int:
        """Writes the templates to a new .npy file, and their labels to a .csv beside it. Returns how many."""
        return self._run(lambda own, _: own.export(file), writes=True)

    def close(self) -> None:
        """Lets go of the file or the connection."""
        self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of templates."""
        return self._run(lambda own, _: len(own))

    def __repr__(self) -> str:
        return f"Gallery({self._shown!r})"
