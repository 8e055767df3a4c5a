"""Every guess that the reader makes, and the option that overrides it. The command line is built from these fields."""

from dataclasses import dataclass, field
from typing import Any


def option(description: str, default: Any = None, **argparse_settings: Any) -> Any:
    return field(default=default, metadata={"help": description, **argparse_settings})


@dataclass(frozen=True)
class TableOptions:
    """How one file's cells are laid out."""

    delimiter: str | None = option("character between cells, or 'tab'", metavar="CHAR")
    decimal: str | None = option("decimal mark", choices=("point", "comma"))
    encoding: str = option("text encoding, such as cp1252 or utf-16", "utf-8-sig", metavar="NAME")
    header_row: int | None = option("number of the row that holds the column names", type=int, metavar="N")
    sheet: str | None = option("worksheet of a workbook, or layer of an AnnData file", metavar="NAME")


@dataclass(frozen=True)
class FeatureOptions:
    """How a table becomes samples by named features."""

    id: str | None = option("column that holds the sample ids", metavar="COLUMN")
    samples_in: str | None = option("whether a sample is a row or a column of the file", choices=("rows", "columns"))
    features: str | None = option("an expression matrix or a general table", choices=("genes", "general"))
    gene_column: str | None = option("column that names the genes, when they are in rows", metavar="COLUMN")
    scale: str | None = option(
        "counts become log2(CPM + 1), linear values log2(x + 1), and log values stay",
        choices=("counts", "linear", "log"),
    )
    hgnc: str | None = option("HGNC table, or 'none' to keep gene names (default: downloaded once)", metavar="FILE")
    platform: str | None = option("probe annotation: a file, a GEO id such as GPL570, or 'none'", metavar="FILE")
    drop: tuple[str, ...] = option("columns that are not features", (), nargs="+", metavar="COLUMN")
    keep: tuple[str, ...] = option(
        "columns that are features, though they look like ids", (), nargs="+", metavar="COLUMN"
    )


@dataclass(frozen=True)
class LabelOptions:
    """Where the classes come from."""

    samples: str | None = option("sample sheet, joined by id, or a CLS file", metavar="FILE")
    label: str | None = option("column to predict", metavar="COLUMN")
    group: str | None = option("column whose values never span folds, such as the patient; or 'none'", metavar="COLUMN")
    classes: tuple[str, ...] = option("use only the samples of these classes", (), nargs="+", metavar="CLASS")


@dataclass(frozen=True)
class CohortOptions:
    data: str
    labels: LabelOptions = LabelOptions()
    features: FeatureOptions = FeatureOptions()
    data_table: TableOptions = TableOptions()
    samples_table: TableOptions = TableOptions()

    @classmethod
    def from_flat(cls, values: dict[str, Any]) -> "CohortOptions":
        """Build from one mapping, as a config or the command line gives it. Absent and None both mean "guess"."""

        def section(kind: type, prefix: str = "") -> Any:
            names = kind.__dataclass_fields__  # type: ignore[attr-defined]
            return kind(**{name: values[prefix + name] for name in names if values.get(prefix + name) is not None})

        tables = section(TableOptions), section(TableOptions, "samples_")
        return cls(values["data"], section(LabelOptions), section(FeatureOptions), *tables)
