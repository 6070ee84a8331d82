"""Enrolling and identifying."""

import os
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from . import _native
from ._arrays import as_names
from ._model import Model
from ._samples import Labels, Path, Source, gather, is_path
from ._task import run

if TYPE_CHECKING:
    from .estimators import Estimator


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
        self._opened: _native.Gallery | None = _native.Gallery(place, None if given is None else given._native)
        self._shown, self._process = self._opened.place, os.getpid()

    @property
    def _native(self) -> _native.Gallery:
        if self._opened is None:
            raise ValueError(f"{self._shown}: the gallery is closed")
        if self._process != os.getpid():
            raise ValueError(f"{self._shown}: a gallery's connection cannot cross a fork; open it in each process")
        return self._opened

    @property
    def model(self) -> Model:
        """The model that it holds."""
        return Model(self._native.model())

    def enroll(self, samples: Source, identity: Labels = None, *, pose: Labels = None, **options: Any) -> Added:
        """Adds samples. `identity` is one name for all or one for each, in place of a manifest's or folder's."""
        given = gather(samples, options, identity, pose, labelled=True)
        return Added(*run(lambda task: self._native.enroll(task, given), options, writes=True))

    def identify(
        self, probes: Source, *, top: int = 5, pose: Labels = None, approximate: bool = False, **options: Any
    ) -> list[Answer]:
        """An answer for each probe, in order. `far=` or `threshold=` replaces the model's own rule for this call."""
        given = gather(probes, options, pose=pose)
        answers = run(lambda task: self._native.identify(task, given, top, approximate), options)
        return [Answer(probe, identity, list(map(Match._make, matches))) for probe, identity, matches in answers]

    def remove(self, *identities: Any) -> int:
        """Erases all of these identities or, if one is not enrolled, none. Returns the number of templates removed."""
        return self._native.remove(as_names(identities))

    def identities(self) -> dict[str, int]:
        """Each identity's number of templates, in order of name."""
        return dict(run(lambda _: self._native.identities(), {}))

    def check(self) -> Counts:
        """Reads everything, and raises if any of it is damaged."""
        return Counts(*run(lambda _: self._native.check(), {}))

    def copy_to(self, place: Path) -> Added:
        """Adds all its templates to another gallery, which is created if need be."""
        return Added(*self._native.copy_to(place))

    def export(self, file: Path) -> int:
        """Writes the templates to a new .npy file, and their labels to a .csv beside it. Returns how many."""
        return self._native.export(file)

    def close(self) -> None:
        """Lets go of the file or the connection."""
        self._opened = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        """The number of templates."""
        return len(self._native)

    def __repr__(self) -> str:
        return f"Gallery({self._shown!r})"
