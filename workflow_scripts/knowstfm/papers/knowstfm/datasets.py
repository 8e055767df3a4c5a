"""The paper's panels, general tables and Bayesian networks as prepared data sets (its appendix C)."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from knowstfm.data.download import download, download_openml
from knowstfm.data.genes import GeneNames, GeneReport, merge_genes
from knowstfm.data.prepared import labelled, read_dataset
from knowstfm.data.sheets import Sheet
from knowstfm.io.inputs import input_file
from knowstfm.io.messages import needs_extra
from knowstfm.io.missing import is_no_number
from knowstfm.io.storage import atomic_path

MAX_ROWS = 1000
_SUBSAMPLE_SEED = 0

log = logging.getLogger(__name__)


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


def fetch_table(sheet: Sheet, path: str | PathLike[str]) -> None:
    """Save a table from OpenML or UCI as CSV, under the sheet's column names."""
    if "url" in sheet.source:
        download(sheet.source["url"], path)
        return
    if "openml" not in sheet.source:
        raise FileNotFoundError(
            f"{sheet.name} cannot be downloaded. Save {sheet.source.get('supplied', 'the table')} as {path}."
        )
    table = download_openml(sheet.source["openml"], path, target_column=None).frame
    if sheet.source.get("numbered"):  # V1, V2, ... and then the class
        table = table.set_axis([*sheet.columns, sheet.target], axis=1)
    with atomic_path(path) as scratch:
        table.to_csv(scratch, index=False)


def prepare_table(sheet: Sheet, path: str | PathLike[str]) -> pd.DataFrame:
    """A prepared data set. Categories stay text and gaps stay gaps: encoding and scaling belong to each fold."""
    wanted = [*sheet.columns, sheet.target]
    with input_file(path).open_text() as text:
        table = pd.read_csv(text, dtype=str, keep_default_na=False, skipinitialspace=True).rename(columns=str.strip)
    if missing := [name for name in wanted if name not in table]:
        raise ValueError(
            f"{path} lacks the columns {missing[:5]} of {sheet.name}. Give it comma-separated, header first."
        )
    table = table[wanted].map(lambda cell: np.nan if is_no_number(cell) else cell.strip(), na_action="ignore")
    table = table.dropna(how="any" if sheet.complete_rows_only else "all")
    if sheet.rows not in (None, len(table)):
        log.warning("%s has %d usable rows, where the paper's %s has %d.", path, len(table), sheet.name, sheet.rows)
    for name in sheet.columns:
        if name not in sheet.categorical:
            try:
                table[name] = table[name].astype(float)
            except ValueError as error:
                raise ValueError(f"The column {name!r} of {path} should hold numbers: {error}.") from None
    labels = table.pop(sheet.target).replace(dict(sheet.labels))
    prepared = labelled(table, labels)
    if len(prepared) <= MAX_ROWS:
        return prepared
    from sklearn.model_selection import train_test_split

    kept, _ = train_test_split(prepared, train_size=MAX_ROWS, stratify=prepared["label"], random_state=_SUBSAMPLE_SEED)
    return kept.sort_index().reset_index(drop=True)


def sample_network(sheet: Sheet, path: str | PathLike[str], seed: int = 0) -> tuple[pd.DataFrame, nx.DiGraph]:
    """A prepared data set of `sheet.rows` draws from a BIF file, and the true arcs between its features.

    The target is no column of the graph, so its arcs are left out.
    """
    with needs_extra("papers", "Sampling a Bayesian network"):
        from pgmpy.readwrite import BIFReader
        from pgmpy.sampling import BayesianModelSampling

    network = BIFReader(string="".join(input_file(path).lines())).get_model()
    if missing := [name for name in (*sheet.columns, sheet.target) if name not in network]:
        raise ValueError(f"The network in {path} lacks the variables {missing} of {sheet.name}. Give its BIF file.")
    rows = BayesianModelSampling(network).forward_sample(size=sheet.rows, seed=seed, show_progress=False, n_jobs=1)
    arcs = nx.DiGraph()
    arcs.add_nodes_from(sheet.columns)
    arcs.add_edges_from((a, b) for a, b in network.edges if a in sheet.columns and b in sheet.columns)
    return labelled(rows[list(sheet.columns)].astype(str), rows[sheet.target]), arcs
