"""A prepared data set: one Parquet file with the columns `sample`, `label`, then the features."""

from os import PathLike

import pandas as pd

from knowstfm.io.storage import atomic_path


def labelled(features: pd.DataFrame, labels: pd.Series) -> pd.DataFrame:
    """Put the index and the labels, both as text, in front of the features."""
    if clash := {"sample", "label"}.intersection(features.columns):
        raise ValueError(f"A feature is called {min(clash)!r}, which a prepared data set reserves. Rename it.")
    if labels.isna().any():
        raise ValueError(f"The samples {list(features.index[labels.isna()][:5])} have no label. Add it, or drop them.")
    front = pd.DataFrame({"sample": features.index.astype(str), "label": labels.astype(str).str.strip().to_numpy()})
    return pd.concat([front, features.reset_index(drop=True)], axis=1)


def write_dataset(table: pd.DataFrame, path: str | PathLike[str]) -> None:
    with atomic_path(path) as scratch:
        # Statistics and dictionaries per column would outweigh the values of 100 samples x 20,000 genes.
        table.to_parquet(scratch, index=False, write_statistics=False, use_dictionary=False)


def read_dataset(path: str | PathLike[str]) -> tuple[pd.DataFrame, pd.Series]:
    """The features and the labels, indexed by sample."""
    try:
        table = pd.read_parquet(path)
    except ValueError as error:
        raise ValueError(f"{path} is not a whole Parquet file. Copy or make it again.") from error
    if list(table.columns[:2]) != ["sample", "label"]:
        raise ValueError(f"{path} starts with the columns {list(table.columns[:2])}, not with 'sample' and 'label'.")
    table = table.set_index("sample")
    return table.iloc[:, 1:], table["label"]
