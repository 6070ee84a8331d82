"""Arrays, labels and images in every form that they come in."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crosspose
from conftest import posed
from crosspose import ADPR, KISSME, Index


def unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(X.shape)


LAYOUTS = {
    "float64": lambda X: X.astype(np.float64),
    "float16": lambda X: X.astype(np.float16),
    "long double": lambda X: X.astype(np.longdouble),
    "big-endian": lambda X: X.astype(">f4"),
    "objects": lambda X: X.astype(object),
    "Fortran order": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned and read-only": unaligned,
    "lists": lambda X: X.tolist(),
    "data frame": pd.DataFrame,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_or_float_type_gives_the_same_result(layout, data):
    X = LAYOUTS[layout](data.X)
    expected = ADPR().fit(*data).transform(data.X)
    np.testing.assert_array_equal(ADPR().fit(X, data.y, data.pose).transform(X), expected)
    np.testing.assert_array_equal(crosspose.train(X, data.y, pose=data.pose, method="adpr").embed(X), expected)
    np.testing.assert_array_equal(Index(X).search(X, 3), Index(data.X).search(data.X, 3))


def test_contiguous_float32_is_not_copied():
    X, y, _ = posed(identities=100, width=500)

    def allocated(X):
        # NumPy reports its arrays to tracemalloc, and the native module does not.
        tracemalloc.start()
        KISSME(dimension=4).fit(X, y).transform(X)
        Index(X).search(X, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert allocated(np.asfortranarray(X)) >= X.nbytes
    assert allocated(X) < X.nbytes / 4


@pytest.mark.parametrize(
    "spell",
    [
        lambda y: y.astype(str),
        lambda y: y.astype(float),
        lambda y: y.astype("S"),
        lambda y: (y - 5).tolist(),
        lambda y: y[:, None],
        lambda y: pd.Series(y, index=np.arange(len(y))[::-1]).astype("category"),
        lambda y: ["0" * label + "7" for label in y],
    ],
)
def test_labels_may_be_text_or_numbers(spell, data):
    expected = KISSME().fit(data.X, data.y).transform(data.X)
    np.testing.assert_array_equal(KISSME().fit(data.X, spell(data.y)).transform(data.X), expected)


def test_named_poses_are_put_in_order(data):
    names = [{-45: "left", 0: "front", 45: "right"}[pose] for pose in data.pose]
    named = ADPR(pose_order=["left", "front", "right"], frontal="front").fit(data.X, data.y, names)
    np.testing.assert_array_equal(named.transform(data.X), ADPR().fit(*data).transform(data.X))


def test_images_give_the_same_features_from_files_arrays_and_pillow():
    pixels = np.random.default_rng(0).integers(0, 256, (3, 40, 50, 3), np.uint8)
    files = [Path(f"{index}.png") for index in range(3)]
    for image, file in zip(pixels, files):
        Image.fromarray(image).save(file)
    expected = crosspose.extract(files, "color+sift")
    pillows = [Image.open(file) for file in files]
    for images in [pixels, list(pixels), np.asfortranarray(pixels), pixels / 255, pillows, map(str, files)]:
        np.testing.assert_array_equal(crosspose.extract(images, "color+sift"), expected)
    for image in [pixels[0], pillows[0], files[0]]:
        np.testing.assert_array_equal(crosspose.extract(image, "color+sift"), expected[:1])


def test_pixels_are_pillows():
    grey = np.random.default_rng(0).integers(0, 256, (70, 90), np.uint8)
    expected = np.asarray(Image.fromarray(grey).resize((32, 32), Image.Resampling.BILINEAR)).ravel() / 255
    np.testing.assert_allclose(crosspose.extract(grey, "pixels")[0], expected, atol=1.01 / 255)


def test_a_pillow_image_is_turned_upright_as_its_file_would_be():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8))
    exif = image.getexif()
    exif[274] = 6
    image.save("turned.png", exif=exif)
    from_file = crosspose.extract("turned.png", "color")
    np.testing.assert_array_equal(from_file, crosspose.extract(np.rot90(np.asarray(image), -1), "color"))
    np.testing.assert_array_equal(from_file, crosspose.extract(Image.open("turned.png"), "color"))


def with_nan(X):
    X = X.copy()
    X[5, 2] = np.nan
    return X


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y, pose: KISSME().fit(with_nan(X), y), "row 5"),
        (lambda X, y, pose: KISSME().fit(X.astype(float) * 1e60, y), "row 0"),
        (lambda X, y, pose: KISSME().fit(X, y[1:]), "83 identities"),
        (lambda X, y, pose: KISSME().fit(X, [None, *y[1:]]), "row 0 is missing"),
        (lambda X, y, pose: KISSME().fit(X, np.arange(len(y))), "two training samples"),
        (lambda X, y, pose: KISSME(ridge=-1).fit(X, y), "ridge"),
        (lambda X, y, pose: KISSME(dimension="many").fit(X, y), "many"),
        (lambda X, y, pose: KISSME().fit(X, y).transform(X, side="left"), "side"),
        (lambda X, y, pose: ADPR().fit(X, y), "pose"),
        (lambda X, y, pose: ADPR().fit(X, y, pose[1:]), "83 poses"),
        (lambda X, y, pose: ADPR().fit(X, y, pose + np.inf), "not finite"),
        (lambda X, y, pose: crosspose.train(X, y, cohort=False), "cohort"),
        (lambda X, y, pose: crosspose.train(X, y, method="pca").distances(X, X, vectors=X), "vectors="),
        (lambda X, y, pose: crosspose.extract(np.zeros((3, 8, 8), np.uint8), "pixels"), "channels last"),
        (lambda X, y, pose: crosspose.train(X), "identity="),
        (lambda X, y, pose: crosspose.train([], []), "no samples"),
        (lambda X, y, pose: crosspose.train(X, y, method="best"), "best"),
        (lambda X, y, pose: crosspose.train(X, y, rigde=1), "rigde"),
        (lambda X, y, pose: crosspose.train(X, y, method="kissme").embed(X[:, 1:]), "11"),
        (lambda X, y, pose: crosspose.train(X, y, pose=pose, method="aam").embed(X), "no embedding"),
        (lambda X, y, pose: crosspose.extract(np.zeros((3, 8, 8, 7), np.uint8), "pixels"), "channels"),
        (lambda X, y, pose: crosspose.extract(np.full((8, 8), 200.0), "pixels"), "floats from 0 to 1"),
        (lambda X, y, pose: Index(X.astype(complex)), "real numbers"),
        (lambda X, y, pose: Index(with_nan(X)), "row 5"),
        (lambda X, y, pose: Index(X[:, :0]), "at least one value"),
        (lambda X, y, pose: Index(X, y[1:]), "83 identities"),
        (lambda X, y, pose: Index(X).search(X[:, 1:]), "11"),
        (lambda X, y, pose: Index(X).search(with_nan(X)), "row 5"),
        (lambda X, y, pose: Index(X).search(X, -1), "at least 1"),
    ],
)
def test_bad_input_is_a_value_error_that_names_its_cause(call, message, data):
    with pytest.raises(ValueError, match=message):
        call(*data)


def test_joined_parts_weigh_as_asked_however_many_runs_they_have():
    X = np.random.default_rng(0).normal(size=(30, 768 + 16)) * np.repeat([1, 9, 50], [384, 384, 16])
    options = {"features": "dinov2+pixels", "pooling": "mean", "image_size": 4, "feature_weights": [1, 0.25]}
    variances = crosspose.train(X, np.arange(30), method="nearest", **options).embed(X).var(axis=0)
    assert [part.sum() for part in np.split(variances, [384, 768])] == pytest.approx([0.5, 0.5, 0.25], rel=1e-4)


@pytest.mark.parametrize("kind", ["<u2", ">u2", "i4"])
def test_pillows_deep_modes_keep_their_depth(kind):
    depth = np.random.default_rng(0).integers(500, 3000, (20, 30)).astype(np.uint16)
    expected = crosspose.extract(depth, "depth")
    np.testing.assert_array_equal(crosspose.extract(Image.fromarray(depth.astype(kind)), "depth"), expected)


def test_a_model_says_when_it_ignored_the_poses(data):
    pose = [*data.pose[:7], None, *data.pose[8:]]
    assert "row 7" in str(crosspose.XQDA().fit(data.X, data.y, pose).model_.info)
    assert "ignored" not in str(crosspose.XQDA().fit(*data).model_.info)
