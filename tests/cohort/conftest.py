import numpy as np
import pandas as pd
import pytest
from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort

GENES = ["TP53", "ERBB2", "CD8A", "BRCA1", "MKI67", "ESR1"]
LABELS = ["no", "yes", "yes"] * 4


@pytest.fixture
def matrix():
    """Samples by genes on a log scale. `clinical.csv` lists the same samples backwards."""
    ids = [f"S-{number}" for number in range(1, 13)]
    sheet = pd.DataFrame({"sample": ids, "age": range(40, 64, 2), "response": LABELS})
    sheet[::-1].to_csv("clinical.csv", index=False)
    values = np.random.default_rng(0).normal(8, 2, (12, len(GENES))).round(4)
    return pd.DataFrame(values, pd.Index(ids, name="sample"), GENES)


@pytest.fixture
def read():
    def read(data, **options):
        defaults = {"samples": "clinical.csv", "label": "response", "hgnc": "none", "platform": "none"}
        return read_cohort(CohortOptions.from_flat({"data": str(data), **defaults, **options}))

    return read


@pytest.fixture
def change_sheet():
    """Set columns of `clinical.csv`, in the order of the matrix's samples."""
    return lambda **columns: pd.read_csv("clinical.csv")[::-1].assign(**columns).to_csv("clinical.csv", index=False)


@pytest.fixture
def said():
    return lambda cohort: "\n".join(cohort.notes)


@pytest.fixture
def assert_clean():
    def assert_clean(cohort, matrix):
        pd.testing.assert_frame_equal(cohort.features, matrix, check_names=False)
        assert cohort.labels == LABELS

    return assert_clean
