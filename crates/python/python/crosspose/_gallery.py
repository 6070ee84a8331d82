"""Enrolling and identifying."""

import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar, cast

from . import _native
from ._arrays import as_names
from ._model import Model, Status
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


class _AnswerFields(NamedTuple):
    probe: str
    identity: str | None
    matches: list[Match]


class Answer(_AnswerFields):
    """Who or what one subject is. It unpacks to `probe`, `identity` and `matches`.

    Attributes
    ----------
    probe : the probe's path, or its row.
    identity : the first of `matches` if the status is "match", and otherwise None.
    matches : the nearest identities, best first.
    status : "match", "possible", "unknown" or "no_face".
    far : the share of strangers that would score this well, or None where that is not known.
    threshold : the greatest distance at which it would have been a match, or None if distance did not decide it.
    box : the subject's x, y, width and height in pixels, or None for a whole image or a vector.
    """

    status: Status
    far: float | None
    threshold: float | None
    box: list[int] | None

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, status={self.status!r}, far={self.far}, box={self.box})"


def _answer(fields: tuple[str, str | None, list[tuple[str, float]]], details: tuple[Any, ...]) -> Answer:
    probe, identity, matches = fields
    answer = Answer(probe, identity, list(map(Match._make, matches)))
    status, answer.far, answer.threshold, answer.box = details
    answer.status = cast(Status, status)
    return answer


class Gallery:
    """Enrolled samples, in a file or at a `postgres://` URL. Each change is all or nothing.

    One of these creates the gallery if there is none, and must otherwise suit it: `faces=True` for people,
    `objects=True` for things, `width=` for your own vectors of so many values, or a `model`, which is a `Model`, a
    fitted estimator or a model file. `options` name files of weights, such as `face_network=`.

    Threads and forked processes can share one. Identities are text, so one enrolled as 7 is answered as "7".
    """

    def __init__(
        self,
        place: Path,
        model: "Model | Estimator | Path | None" = None,
        *,
        faces: bool = False,
        objects: bool = False,
        width: int | None = None,
        **options: Any,
    ) -> None:
        given: Any = model
        if given is not None and not isinstance(given, Model):
            given = Model.load(given) if is_path(given) else given._fitted()
        native = None if given is None else given._native
        opened = run(lambda task: _native.Gallery(task, place, native, (faces, objects), width), options)
        self._opened: _native.Gallery | None = opened
        self._location = opened.location

    def _run(self, work: Callable[[_native.Gallery, _native.Task], T], *, writes: bool = False, **options: Any) -> T:
        opened = self._opened
        if opened is None:
            raise ValueError(f"{self._location}: the gallery is closed")
        return run(lambda task: work(opened, task), options, writes=writes)

    @property
    def model(self) -> Model:
        """The model that it holds."""
        return Model(self._run(lambda own, _: own.model()))

    @property
    def info(self) -> dict[str, Any]:
        """Its size, its rule and its model, as from `crosspose gallery info --json`."""
        return dict(json.loads(self._run(lambda own, _: own.info())))

    def enroll(
        self, samples: Source, identity: Labels = None, *, pose: Labels = None, strangers: bool = False, **options: Any
    ) -> Added:
        """Adds samples. `identity` is one name for all or one for each, in place of a manifest's or folder's.

        With `strangers=True` they need no identity. They are never named, and make decisions more exact.
        """
        given = gather(samples, options, identity, pose, labelled=not strangers)
        return Added(*self._run(lambda own, task: own.enroll(task, given, strangers), writes=True, **options))

    def identify(
        self,
        probes: Source,
        *,
        top: int = 5,
        pose: Labels = None,
        approximate: bool = False,
        draw: Path | None = None,
        **options: Any,
    ) -> list[Answer]:
        """An answer for each subject, in order: each face if the gallery is of faces, and otherwise each probe.

        `far=`, `threshold=` or `closed_set=True` replaces the gallery's rule for this call. With `draw`, copies of the
        images with boxes and names are written into that folder.
        """
        given = gather(probes, options, pose=pose)
        answers = self._run(lambda own, task: own.identify(task, given, top, approximate, draw), **options)
        return [_answer(*answer) for answer in answers]

    def learn(
        self, samples: Source | None = None, identity: Labels = None, *, pose: Labels = None, **options: Any
    ) -> dict[str, Any]:
        """Learns from its own samples and any further ones, and keeps the result if it is better.

        It returns what `crosspose learn --json` prints.
        """
        given = None if samples is None else gather(samples, options, identity, pose, labelled=True)
        return dict(json.loads(self._run(lambda own, task: own.learn(task, given), writes=True, **options)))

    def remove(self, *identities: Any, samples: Iterable[int] = ()) -> int:
        """Erases these identities and the samples with these ids or, if one is not there, nothing. Returns how many."""
        return self._run(lambda own, task: own.remove(task, as_names(identities), list(samples)), writes=True)

    def rename(self, old: Any, new: Any) -> Added:
        """Gives an identity another name. If that is enrolled, the two are merged."""
        old, new = as_names([old, new])
        return Added(*self._run(lambda own, task: own.rename(task, old, new), writes=True))

    def relabel(self, sample: int, identity: Any) -> Added:
        """Gives the sample with this id to another identity."""
        return Added(*self._run(lambda own, task: own.relabel(task, sample, as_names([identity])[0]), writes=True))

    def audit(self) -> list[dict[str, Any]]:
        """Likely mislabels, and identities that seem to have two names, as from `crosspose gallery audit --json`."""
        return list(json.loads(self._run(lambda own, task: own.audit(task))))

    def set_rule(self, **rule: Any) -> None:
        """Stores the rule that decisions follow: `far=`, `threshold=` or `closed_set=True`."""
        self._run(lambda own, task: own.set_rule(task), writes=True, **rule)

    def samples(self) -> list[dict[str, Any]]:
        """Each sample's `id`, `identity`, `source` and `box`. A known stranger's identity is None."""
        return list(json.loads(self._run(lambda own, _: own.samples())))

    def identities(self) -> dict[str, int]:
        """Each identity's number of templates, in order of name."""
        return dict(self._run(lambda own, _: own.identities()))

    def check(self) -> Counts:
        """Reads everything, and raises if any of it is damaged."""
        return Counts(*self._run(lambda own, _: own.check()))

    def copy_to(self, place: Path) -> Added:
        """Adds all its templates to another gallery, which is created if need be."""
        return Added(*self._run(lambda own, task: own.copy_to(task, place), writes=True))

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
        return f"Gallery({self._location!r})"
