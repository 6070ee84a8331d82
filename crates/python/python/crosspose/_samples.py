"""What users give as samples: paths, images or vectors."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import IO, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Floats, as_image, as_labels, as_names, as_vectors, is_missing, is_pillow

Path: TypeAlias = str | os.PathLike[str]
#: One or several manifests, folders or image files; images, also as bytes or file objects; or a row of vectors each.
Source: TypeAlias = Path | bytes | IO[bytes] | Iterable[Path] | ArrayLike | Iterable[Any]
#: One for each sample, or one for all.
Labels: TypeAlias = ArrayLike | None


@dataclass
class Samples:
    """The native module reads these fields."""

    paths: list[Path] = field(default_factory=list)
    images: list[Any] = field(default_factory=list)
    vectors: Floats | None = None
    identity: list[str] | str | None = None
    pose: Any = None
    split: list[str] | str | None = None


def is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_scalar(label: Any) -> bool:
    is_array = isinstance(label, Iterable) or hasattr(label, "__array__")
    return isinstance(label, str | bytes | np.generic) or not is_array


def _is_encoded(value: Any) -> bool:
    return isinstance(value, bytes | bytearray | memoryview) or hasattr(value, "read")


def _holds_objects(samples: Any) -> bool:
    return not isinstance(samples, np.ndarray) or samples.dtype == object


def _as_image(image: Any) -> Any:
    if not _is_encoded(image):
        return as_image(image)
    content = image.read() if hasattr(image, "read") else image
    if isinstance(content, str):
        raise ValueError('an image file must be opened for bytes, with the mode "rb"')
    return bytes(content)


def _read(source: Any, grey: bool) -> Samples:
    if is_path(source) or is_pillow(source) or _is_encoded(source):
        source = [source]
    source = np.asarray(source) if hasattr(source, "__array__") or not isinstance(source, Iterable) else list(source)
    if isinstance(source, np.ndarray) and source.ndim == 0 or len(source) == 0:
        raise ValueError("there are no samples; give paths, images or vectors")
    missing = [row for row, sample in enumerate(source) if sample is None] if _holds_objects(source) else []
    if missing:
        raise ValueError(f"sample {missing[0]} is None, which cv2.imread gives for a file that it cannot read")
    if is_path(source[0]):
        if not all(map(is_path, source)):
            raise ValueError("the samples mix paths with other things; give one kind at a time")
        return Samples(paths=list(source))
    if isinstance(source, np.ndarray) and (source.ndim == 3 and source.shape[2] <= 4 or source.ndim == 2 and grey):
        return Samples(images=[as_image(source)])
    if isinstance(source, np.ndarray) and source.ndim == 3 and len(source) == 3:
        raise ValueError(f"the shape {source.shape} is ambiguous; put an image's channels last, or grey ones in a list")
    if is_pillow(source[0]) or _is_encoded(source[0]) or np.ndim(source[0]) > 1:
        return Samples(images=list(map(_as_image, source)))
    return Samples(vectors=as_vectors(source))


def gather(
    source: Source,
    options: dict[str, Any],
    identity: Labels = None,
    pose: Labels = None,
    split: Labels = None,
    *,
    labelled: bool = False,
    grey: bool = False,
) -> Samples:
    """Takes `vectors` out of `options` if it is an array. With `grey`, a 2-D array is one image, and not vectors."""
    samples = _read(source, grey)
    if options.get("vectors") is not None:
        if not samples.paths:
            raise ValueError("vectors= goes with a manifest; otherwise give the vectors as the samples")
        if not is_path(options["vectors"]):
            samples.vectors = as_vectors(options.pop("vectors"))
    if identity is not None:
        samples.identity = as_names([identity])[0] if _is_scalar(identity) else as_names(identity)
    elif labelled and not samples.paths:
        raise ValueError("these samples have no identities; give identity=, with one for each")
    if pose is not None:
        samples.pose = pose if _is_scalar(pose) else [None if is_missing(p) else p for p in as_labels(pose, "pose")]
    if split is not None:
        samples.split = str(split) if _is_scalar(split) else list(map(str, as_labels(split, "split")))
    return samples


def gather_both(
    sources: tuple[Source, Source], poses: tuple[Labels, Labels], options: dict[str, Any]
) -> tuple[Samples, Samples]:
    if "vectors" in options:
        raise ValueError("vectors= cannot serve two inputs; give each one's vectors as its samples")
    return gather(sources[0], {}, pose=poses[0]), gather(sources[1], {}, pose=poses[1])
