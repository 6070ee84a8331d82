"""Images as encoded bytes, and vectors in a table's column."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import crosspose


def test_encoded_bytes_and_file_objects_give_the_features_of_their_pixels():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "PNG")
    expected = crosspose.extract([pixels], "pixels")
    for form in [encoded.getvalue(), io.BytesIO(encoded.getvalue())]:
        np.testing.assert_array_equal(crosspose.extract([form], "pixels"), expected)
    with pytest.raises(ValueError, match="sample 1 is None"):
        crosspose.extract([pixels, None], "pixels")


def test_a_column_of_arrays_is_a_row_for_each_sample():
    X, y = np.random.default_rng(1).normal(size=(12, 4)), np.arange(12) // 3
    column = pd.Series(list(X), index=range(5, 17))
    expected = crosspose.KISSME().fit(X, y).transform(X)
    np.testing.assert_array_equal(crosspose.KISSME().fit(column, y).transform(column), expected)
    assert crosspose.train(column, y, method="kissme", closed_set=True).distances(column, X).shape == (12, 12)
