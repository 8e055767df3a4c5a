import re

import numpy as np
import pyarrow as pa
import pytest
from knowstfm.io.numbers import Cells, parse_numbers


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("pattern", [r"^0\d+$", r"^[1-9]\d{0,2}[.,]\d{3}$", r"/0", r"^$", r"\de\d"])
def test_matching_shapes_is_matching_cells(pattern, seed):
    rng = np.random.default_rng(seed)
    text = ["".join(rng.choice(list("00012789.,/e−"), rng.integers(7))) for _ in range(4000)]
    expected = [re.search(pattern, cell) is not None for cell in text[5:]]
    assert any(expected)
    assert Cells(pa.array(text, pa.large_string())[5:]).like(pattern).tolist() == expected


@pytest.mark.parametrize(
    ("decimal", "text"), [("point", "1,234.5|−0.25|+1e+3|1 000|x|"), ("comma", "1.234,5|−0,25|+1e+3|1'000|x|")]
)
def test_grouping_and_signs_are_understood(decimal, text):
    numbers = parse_numbers(Cells(pa.array(text.split("|"), pa.large_string())), decimal)
    np.testing.assert_array_equal(numbers, [1234.5, -0.25, 1000, 1000, np.nan, np.nan])
