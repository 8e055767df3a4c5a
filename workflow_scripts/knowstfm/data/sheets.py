"""What is known of a general table without its values: resources/datasets/NAME.yaml. Light enough for the Snakefile."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class Sheet:
    """A table's name, description and columns in words. Linking sees these three fields and nothing else.

    Examples
    --------
    >>> list(Sheet("glass", "Forensic glass analyses.", {"Na": "sodium", "Mg": "magnesium"}).columns)
    ['Na', 'Mg']
    """

    name: str
    description: str
    columns: Mapping[str, str]  # feature -> description
    target: str = ""
    source: Mapping[str, Any] = field(default_factory=dict)  # one of openml, url, network and supplied
    credit: str = ""
    rows: int | None = None  # before any subsample; of a network, how many to draw
    categorical: Sequence[str] = ()
    complete_rows_only: bool = False
    labels: Mapping[str, str] = field(default_factory=dict)  # the source's label -> ours


def read_sheet(path: str | PathLike[str]) -> Sheet:
    try:
        return Sheet(name=Path(path).stem, **yaml.safe_load(Path(path).read_text(encoding="utf-8")))
    except (TypeError, yaml.YAMLError) as error:
        raise ValueError(f"{path} is not a data-set sheet: {error}. docs/data.md lists its keys.") from error
