"""Gene-expression panels under approved symbols (appendix C.1 of the paper)."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import pandas as pd

from knowstfm.data.genes import GeneNames, GeneReport, merge_genes
from knowstfm.data.prepared import labelled, read_dataset
from knowstfm.io.inputs import input_file


def prepare_panel(
    path: str | PathLike[str], genes: GeneNames, probes: Mapping[str, str] | None = None
) -> tuple[pd.DataFrame, GeneReport]:
    """Prepare a CuMiDa file (`samples`, `type`, then probes) or a Parquet panel (`sample`, `label`, then genes)."""
    features, labels = read_dataset(path) if Path(path).suffix == ".parquet" else _read_cumida(path)
    merged, report = merge_genes(features, genes, probes)
    # Every platform's map covers over half of its probes, and sister chips share under a hundredth.
    if probes is not None and len(report.dropped) > 0.9 * features.shape[1]:
        raise ValueError(
            f"The annotation names a gene for only {features.shape[1] - len(report.dropped)} of the "
            f"{features.shape[1]} probes in {path}. Give the annotation of the panel's own platform."
        )
    return labelled(merged.astype("float32"), labels), report


def _read_cumida(path: str | PathLike[str]) -> tuple[pd.DataFrame, pd.Series]:
    with input_file(path).open_text() as text:
        table = pd.read_csv(text, converters={0: str, 1: str}, low_memory=False)
    if list(table.columns[:2]) != ["samples", "type"]:
        raise ValueError(
            f"{path} starts with the columns {list(table.columns[:2])}, not CuMiDa's 'samples' and 'type'."
        )
    table = table.set_index("samples")
    if table.iloc[-1:, -1].isna().any():
        raise ValueError(f"{path} ends in the middle of the sample {table.index[-1]}. Download it again.")
    return table.iloc[:, 1:], table["type"]
