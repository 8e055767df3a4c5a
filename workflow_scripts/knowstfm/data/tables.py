"""The general-domain tables of the paper's Table 10, fetched and prepared as in its appendix C.2."""

import logging
from os import PathLike
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from knowstfm.data.download import download
from knowstfm.data.prepared import labelled
from knowstfm.data.retries import ServiceError
from knowstfm.data.sheets import Sheet
from knowstfm.files import atomic_path
from knowstfm.io.inputs import input_file
from knowstfm.io.missing import is_no_number

MAX_ROWS = 1000
_SUBSAMPLE_SEED = 0

log = logging.getLogger(__name__)


def fetch_table(sheet: Sheet, path: str | PathLike[str]) -> None:
    """Save a table from OpenML or UCI as CSV, under the sheet's column names."""
    if "url" in sheet.source:
        download(sheet.source["url"], path)
        return
    if "openml" not in sheet.source:
        raise FileNotFoundError(
            f"{sheet.name} cannot be downloaded. Save {sheet.source.get('supplied', 'the table')} as {path}."
        )
    from sklearn.datasets import fetch_openml

    try:
        # scikit-learn checks OpenML's MD5 and retries. Its cache could keep a bad reply, so it gets one to throw away.
        with TemporaryDirectory() as cache:
            reply = fetch_openml(data_id=sheet.source["openml"], target_column=None, as_frame=True, data_home=cache)
    except (OSError, ValueError) as error:
        raise ServiceError(
            f"Could not download {sheet.name} from OpenML: {error}. Fetch it another way and save it as {path}."
        ) from error
    table = reply.frame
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
