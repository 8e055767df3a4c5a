import numpy as np
import pytest
from knowstfm.evidence.sources import load_evidence

GENES, CLASSES = ["ESR1", "GATA3", "FOXC1", "KRT5", "ACTB"], ["normal", "tumour"]


@pytest.fixture
def write(tmp_path):
    def write(text, name="evidence.txt"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def read():
    """The one finding on GENES as (kind, effects), where a known direction is turned towards the last class."""

    def read(given, columns=GENES, classes=CLASSES, hgnc="none", **options):
        (finding,) = load_evidence(given, hgnc=hgnc, **options).findings(columns, classes)
        if finding.effects.ndim == 2:
            return "stated", np.round(finding.effects[:, -1] - finding.effects[:, 0], 2).tolist()
        return "learnt" if finding.signed else "unsigned", np.round(finding.effects, 2).tolist()

    return read
