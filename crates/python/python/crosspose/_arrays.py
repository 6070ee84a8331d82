"""Arrays and labels in the forms that the native module takes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float32]


def stack_column(values: Any) -> Any:
    """A table's column with an array in each cell becomes one array. Anything else is returned as it is."""
    is_column = getattr(values, "ndim", None) == 1 and values.dtype == object
    if is_column and len(values) > 0 and np.ndim(next(iter(values))) > 0:
        return np.stack(list(values))
    return values


def as_floats(values: ArrayLike) -> Floats:
    """As float32 in C order, with no copy if they are that already."""
    array = np.asarray(stack_column(values))
    if array.dtype.kind not in "biufO":
        raise ValueError(f"values must be real numbers, but these are {array.dtype}")
    if array.dtype == np.float32 and array.flags.c_contiguous and array.flags.aligned:
        return array
    # What overflows is refused later, with its row.
    with np.errstate(over="ignore"):
        return np.array(array, np.float32, order="C")


def as_vectors(values: ArrayLike) -> Floats:
    """A row for each sample. One vector is one sample."""
    array = as_floats(values)
    if array.ndim not in (1, 2):
        raise ValueError(f"vectors need a row for each sample, but these have the shape {array.shape}")
    return array[None] if array.ndim == 1 else array


def is_pillow(value: Any) -> bool:
    return hasattr(value, "getbands")


def as_image(image: Any) -> NDArray[np.uint8 | np.uint16]:
    """As height x width x channels."""
    if is_pillow(image):
        from PIL.ImageOps import exif_transpose

        # Pillow's arrays hold a turned photo, a palette's indices or another colour space as they are.
        image = exif_transpose(image)
        if image.mode not in ("1", "L", "LA", "RGB", "RGBA", "F") and not image.mode.startswith("I"):
            image = image.convert("RGBA")
        if image.mode == "I" and all(0 <= extreme < 1 << 16 for extreme in image.getextrema()):
            image = np.asarray(image, np.uint16)
    array = np.asarray(image)
    array = array[..., None] if array.ndim == 2 else array
    if array.ndim != 3 or array.size == 0 or array.shape[2] > 4:
        raise ValueError(f"an image is height x width, with up to 4 channels last, but this is {array.shape}")
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return np.require(array, np.uint8 if array.itemsize == 1 else np.uint16, "A")
    if array.dtype.kind in "bf" and 0 <= array.min() and array.max() <= 1:
        # Bytes that were divided by 255 give what the bytes would, whatever the float type.
        scaled = array.astype(np.float32) * 255
        slack = 255 * max(float(np.finfo(array.dtype).eps), 1e-6) if array.dtype.kind == "f" else 0
        is_bytes = np.abs(scaled - scaled.round()).max() <= slack
        return scaled.round().astype(np.uint8) if is_bytes else (scaled * 257).round().astype(np.uint16)
    raise ValueError(f"an image is uint8, uint16, or floats from 0 to 1; this {array.dtype} one is none of those")


def as_labels(labels: Any, what: str) -> list[Any]:
    """A list with an item for each sample."""
    array = labels if isinstance(labels, np.ndarray) else np.asarray(labels, object)
    if array.ndim == 0 or array.size != len(array):
        raise ValueError(f"there must be one {what} for each sample, but they have the shape {array.shape}")
    return list(array.ravel().tolist())


def name_of(identity: Any) -> str:
    """Identities are text, as in a manifest: 7, 7.0 and "7" are one, and "007" is another. Empty if it is missing."""
    if isinstance(identity, str):
        return identity.strip()
    if isinstance(identity, bytes):
        return identity.decode().strip()
    if isinstance(identity, float | np.floating):
        return "" if np.isnan(identity) else str(int(identity) if float(identity).is_integer() else identity)
    return "" if is_missing(identity) else str(identity)


def is_missing(label: Any) -> bool:
    return label is None or type(label).__name__ == "NAType"


def as_names(identities: Any) -> list[str]:
    names = list(map(name_of, as_labels(identities, "identity")))
    if "" in names:
        raise ValueError(f"the identity of row {names.index('')} is missing")
    return names
