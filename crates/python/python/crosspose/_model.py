"""Features, training, and what a model does by itself."""

import json
from typing import Any, Literal, NamedTuple, cast

from . import _native
from ._arrays import Floats
from ._samples import Labels, Path, Source, gather, gather_both
from ._task import run

Side = Literal["gallery", "probe"]
Status = Literal["match", "possible", "unknown", "no_face"]


class _VerdictFields(NamedTuple):
    distance: float
    same: bool | None
    threshold: float | None


class Verdict(_VerdictFields):
    """Whether two samples show one identity. `same` is None if too little is known to tell.

    It unpacks to `distance`, `same` and `threshold`, and also has `status` and `far`, as an `Answer` does.
    """

    status: Status
    far: float | None

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, status={self.status!r}, far={self.far})"

    def __bool__(self) -> bool:
        """True only for a match, where any other tuple would always be."""
        return self.same is True


def is_probe(side: Side) -> bool:
    if side not in ("gallery", "probe"):
        raise ValueError(f'side is {side!r}, but must be "gallery" or "probe"')
    return side == "probe"


class Model:
    """Features, an optional learned layer, and what decisions need. It comes from `train`, a file or an estimator.

    `options` are those of the command of the same name, such as `weights=` or `skip_broken=True`.
    """

    def __init__(self, native: _native.Model) -> None:
        self._native = native

    @classmethod
    def load(cls, file: Path) -> "Model":
        """Reads a model file."""
        return cls(_native.Model.load(file))

    @classmethod
    def for_faces(cls, **options: Any) -> "Model":
        """The model that finds faces and compares them, with no training."""
        return cls(run(lambda task: _native.Model.untrained(task, True), options))

    @classmethod
    def for_objects(cls, **options: Any) -> "Model":
        """The model that compares whole pictures by DINOv2, with no training."""
        return cls(run(lambda task: _native.Model.untrained(task, False), options))

    def save(self, file: Path) -> None:
        """Writes a model file that only its owner can read. What was there stays until the new file is whole."""
        self._native.save(file)

    @property
    def info(self) -> dict[str, Any]:
        """What it holds and what its method chose, as from `crosspose inspect --json`."""
        return dict(json.loads(self._native.info()))

    def extract(self, images: Source, **options: Any) -> Floats:
        """The features that this model takes, a row for each image."""
        samples = gather(images, options, grey=True)
        return run(lambda task: self._native.extract(task, samples), options)

    def embed(self, samples: Source, *, pose: Labels = None, side: Side = "gallery", **options: Any) -> Floats:
        """A row for each sample. The model's distance is the squared Euclidean one from a probe's to a gallery's.

        The sides differ only under cohort normalisation, as in `auto`.
        """
        given, as_probes = gather(samples, options, pose=pose), is_probe(side)
        return run(lambda task: self._native.embed(task, given, as_probes, True), options)

    def distances(
        self, probes: Source, gallery: Source, *, probe_pose: Labels = None, gallery_pose: Labels = None, **options: Any
    ) -> Floats:
        """A row for each probe, and a column for each gallery sample. Smaller is closer."""
        a, b = gather_both((probes, gallery), (probe_pose, gallery_pose), options)
        return run(lambda task: self._native.distances(task, a, b), options)

    def verify(self, probe: Source, enrolled: Source, **options: Any) -> Verdict:
        """Compares two samples. `far=` or `threshold=` replaces the model's own rule."""
        a, b = gather_both((probe, enrolled), (None, None), options)
        fields, (status, far) = run(lambda task: self._native.verify(task, a, b), options)
        verdict = Verdict(*fields)
        verdict.status, verdict.far = cast(Status, status), far
        return verdict

    def test(
        self, samples: Source, identity: Labels = None, *, pose: Labels = None, split: Labels = None, **options: Any
    ) -> dict[str, Any]:
        """Its rates on labelled samples, as one of `evaluate`'s results.

        Without splits, each identity's most frontal sample is enrolled, and the others are probes.
        """
        given = gather(samples, options, identity, pose, split, labelled=True)
        return dict(json.loads(run(lambda task: self._native.test(task, given), options)))

    def __repr__(self) -> str:
        return "<crosspose.Model: {method} on {features}>".format(**self.info)


def train(
    samples: Source,
    identity: Labels = None,
    *,
    pose: Labels = None,
    method: str = "auto",
    calibrate: bool = True,
    **options: Any,
) -> Model:
    """Learns a model from a manifest, a folder, images or vectors.

    `identity` and `pose` have a label for each sample, in place of any that a manifest or folder gives. `options` are
    those of `crosspose train`, such as `features="color"` or `far=0.05`. Calibration takes three more fits, and makes
    decisions less cautious.
    """
    given = gather(samples, options, identity, pose, labelled=True)
    return Model(run(lambda task: _native.Model.train(task, given, method, calibrate), options))


def extract(images: Source, features: str | None = None, *, downscale: float | None = None, **options: Any) -> Floats:
    """The features of each image, as a row, from paths, arrays or Pillow images. By default those of `auto`.

    Arrays are RGB, as height x width x channels. `options` are those of `crosspose extract`, such as `pooling="class"`.
    """
    samples = gather(images, options, grey=True)
    return run(lambda task: _native.extract(task, samples, downscale), {"features": features, **options})


def detect(images: Source, *, draw: Path | None = None, **options: Any) -> list[dict[str, Any]]:
    """Each face's `probe`, `box`, `score` and `landmarks`. With `draw`, marked copies are written into that folder."""
    samples = gather(images, options, grey=True)
    return list(json.loads(run(lambda task: _native.detect(task, samples, draw), options)))


def cluster(
    samples: Source,
    model: Model | None = None,
    *,
    faces: bool = False,
    objects: bool = False,
    threshold: float | None = None,
    output: Path | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Sorts unlabelled subjects into identities, and returns each one's `probe`, `box` and `cluster` or None.

    Images need a `model`, `faces=True` or `objects=True`. `output` names a manifest to write, which `enroll` takes.
    """
    given, native = gather(samples, options), None if model is None else model._native
    found = run(lambda task: _native.cluster(task, given, native, (faces, objects), threshold, output), options)
    return list(json.loads(found))
