"""Every guess that the reader makes, and the option that overrides it. The command line is built from these fields."""

from argparse import BooleanOptionalAction
from dataclasses import dataclass, field, fields
from math import inf
from typing import Any


def option(description: str, default: Any = None, **argparse_settings: Any) -> Any:
    return field(default=default, metadata={"help": description, **argparse_settings})


@dataclass(frozen=True)
class TableOptions:
    """How one file's cells are laid out."""

    delimiter: str | None = option("character between cells, or 'tab'", metavar="CHAR")
    decimal: str | None = option("decimal mark", choices=("point", "comma"))
    encoding: str | None = option("text encoding, if not UTF-8, UTF-16 or cp1252", metavar="NAME")
    header_row: int | None = option("number of the row that holds the column names", type=int, metavar="N")
    sheet: str | None = option("worksheet of a workbook, or layer of an AnnData file", metavar="NAME")


@dataclass(frozen=True)
class FeatureOptions:
    """How a table becomes samples by named features."""

    id: str | None = option("column that holds the sample ids", metavar="COLUMN")
    samples_in: str | None = option("whether a sample is a row or a column of the file", choices=("rows", "columns"))
    features: str | None = option("an expression matrix or a general table", choices=("genes", "general"))
    gene_column: str | None = option("column that names the genes, when they are in rows", metavar="COLUMN")
    value_column: str | None = option("column of the values, when each row is one measurement", metavar="COLUMN")
    scale: str | None = option(
        "counts become log2(CPM + 1), linear values log2(x + 1), and log values stay",
        choices=("counts", "linear", "log"),
    )
    hgnc: str | None = option("HGNC table, or 'none' to keep gene names (default: downloaded once)", metavar="FILE")
    platform: str | None = option("probe annotation: a file, a GEO id such as GPL570, or 'none'", metavar="FILE")
    drop: tuple[str, ...] = option("columns that are not features", (), nargs="+", metavar="COLUMN")
    keep: tuple[str, ...] = option(
        "columns of the data or the sheet that are features as they are, such as age", (), nargs="+", metavar="COLUMN"
    )

    def __post_init__(self) -> None:
        if self.features == "general" and self.asks_for_genes:
            raise ValueError("--scale and --platform are for genes, and a general table stays as it is. Leave one out.")
        if both := set(self.keep) & set(self.drop):
            raise ValueError(f"--keep and --drop both name {min(both)!r}.")

    @property
    def asks_for_genes(self) -> bool:
        return self.scale not in (None, "log") or self.platform not in (None, "none")


@dataclass(frozen=True)
class LabelOptions:
    """Where the outcome comes from, and what else the sheet says of the samples."""

    samples: str | None = option("sample sheet, joined by id, or a CLS file", metavar="FILE")
    label: str | None = option("column to predict: classes or numbers", metavar="COLUMN")
    label_type: str | None = option("how to read the label (default: by its values)", choices=("classes", "numbers"))
    classes: tuple[str, ...] = option("use only the samples of these classes", (), nargs="+", metavar="CLASS")
    time: str | None = option("for survival: column of the time to the event or to censoring", metavar="COLUMN")
    event: str | None = option("for survival: column that says whether the event happened", metavar="COLUMN")
    event_value: tuple[str, ...] = option(
        "the values there that mean the event; all others are censored", (), nargs="+", metavar="VALUE"
    )
    covariates: tuple[str, ...] = option(
        "clinical columns to predict from beside the genes, such as age and stage", (), nargs="+", metavar="COLUMN"
    )
    batch: str | None = option("column that names the study, site or run of each pooled sample", metavar="COLUMN")
    group: str | None = option("column whose values never span folds, such as the patient; or 'none'", metavar="COLUMN")

    def __post_init__(self) -> None:
        if (self.time or self.event) and (self.label or self.label_type or self.classes):
            raise ValueError("--time and --event take the place of --label, --label-type and --classes. Give one kind.")
        if self.time and self.time == self.event:
            raise ValueError(f"--time and --event both name {self.time!r}.")
        if self.classes and self.label_type == "numbers":
            raise ValueError("--classes is for a label of classes, not for --label-type numbers. Leave one out.")

    @property
    def outcome_columns(self) -> list[str]:
        return [name for name in (self.label, self.time, self.event) if name]

    @property
    def title(self) -> str | None:
        """One that the header must hold."""
        return self.label or self.time


@dataclass(frozen=True)
class EvidenceOptions:
    """What earlier studies found about the same question."""

    evidence: tuple[str, ...] = option(
        "results of earlier studies: DESeq2, edgeR or limma tables, .rnk or GMT files, gene lists, or a genes.tsv",
        (),
        nargs="+",
        metavar="FILE",
    )
    # Each of these takes one value for all the files, or one for each, where "auto" leaves a file to itself.
    evidence_higher_in: tuple[str, ...] = option(
        "the class in which a positive effect is higher; for numbers or survival, high or low (default: as the file "
        "says, or else learnt from the training samples)",
        (),
        nargs="+",
        metavar="CLASS",
    )
    evidence_effect: tuple[str, ...] = option("column of the effects", (), nargs="+", metavar="COLUMN")
    evidence_gene_column: tuple[str, ...] = option("column that names the genes", (), nargs="+", metavar="COLUMN")
    evidence_sheet: tuple[str, ...] = option("worksheet of a workbook", (), nargs="+", metavar="NAME")
    evidence_decimal: tuple[str, ...] = option("decimal mark", (), nargs="+", choices=("point", "comma", "auto"))

    def __post_init__(self) -> None:
        if not self.evidence and any(vars(self).values()):
            raise ValueError("The options that start with --evidence- are for its files. Name them with --evidence.")


@dataclass(frozen=True)
class GraphOptions:
    """Where the links between features come from."""

    graph: str | None = option(
        "PrimeKG's kg.csv, an edge list or a GMT file; or 'primekg' or 'wikidata'", metavar="FILE"
    )
    descriptions: str | None = option("for Wikidata: a table of column names and descriptions", metavar="FILE")
    qids: str | None = option("for Wikidata: where the links are kept (default: DATA.qids.yaml)", metavar="FILE")
    paid_calls: bool = option("for Wikidata: allow two Gemini calls if that file is absent", False, action="store_true")
    contact: str = option(
        "for Wikidata: your e-mail address, which Wikimedia asks of every caller", "", metavar="ADDRESS"
    )

    def __post_init__(self) -> None:
        if self.graph != "wikidata" and (self.descriptions or self.qids or self.paid_calls):
            raise ValueError(
                "--descriptions, --qids and --paid-calls are for --graph wikidata. Add it, or leave them out."
            )


@dataclass(frozen=True)
class PredictOptions:
    """How a saved model meets a new cohort."""

    align: bool | None = option(
        "always, or never, adapt to the new cohort as a whole (default: when it differs from the training samples)",
        action=BooleanOptionalAction,
    )
    controls: tuple[str, ...] = option(
        "a few samples whose outcome the model may read from the sheet: their ids, or a column that marks them",
        (),
        nargs="+",
        metavar="ID",
    )
    max_missing: float | None = option(
        "share of the features, and of their importance, that may be absent (default: any for 50 genes or more, "
        "otherwise 0.2)",
        type=float,
        metavar="SHARE",
    )
    allow_shift: bool = option(
        "predict samples whose values lie far from the training samples', if their units are right",
        False,
        action="store_true",
    )
    class_names: tuple[str, ...] = option(
        "classes that the sheet spells otherwise than the model", (), nargs="+", metavar="SHEET=MODEL"
    )
    coverage: float | None = option("of the intervals around a number (default: 0.9)", type=float, metavar="SHARE")
    horizon: tuple[float, ...] = option(
        "when to give the chance of survival, in the unit of the training times",
        (),
        type=float,
        nargs="+",
        metavar="TIME",
    )
    time_factor: float | None = option(
        "what to multiply the sheet's times by, to have the unit of the training times", type=float, metavar="NUMBER"
    )

    def __post_init__(self) -> None:
        if self.max_missing is not None and not 0 <= self.max_missing <= 1:
            raise ValueError(f"--max-missing {self.max_missing} is not between 0 and 1. For 30%, give 0.3.")
        if self.coverage is not None and not 0 < self.coverage < 1:
            raise ValueError(f"--coverage {self.coverage:g} is not between 0 and 1. For 95%, give 0.95.")
        for flag, numbers in {"--horizon": self.horizon, "--time-factor": [self.time_factor]}.items():
            if not all(number is None or 0 < number < inf for number in numbers):
                raise ValueError(f"{flag} must be above 0.")
        if self.controls and self.align is False:
            raise ValueError("--controls help to adapt to the cohort, which --no-align forbids. Leave one out.")


@dataclass(frozen=True)
class CohortOptions:
    data: str
    labels: LabelOptions
    features: FeatureOptions
    data_table: TableOptions
    samples_table: TableOptions
    evidence: EvidenceOptions = EvidenceOptions()

    def __post_init__(self) -> None:
        if both := set(self.labels.covariates) & set(self.features.drop):
            raise ValueError(f"--covariates and --drop both name {min(both)!r}.")
        if self.labels.samples is None and self.samples_table != TableOptions():
            raise ValueError("The options that start with --samples- are for a sample sheet. Name one with --samples.")

    @classmethod
    def from_flat(cls, values: dict[str, Any]) -> CohortOptions:
        tables = pick(TableOptions, values), pick(TableOptions, values, "samples_")
        labels, features = pick(LabelOptions, values), pick(FeatureOptions, values)
        return cls(values["data"], labels, features, *tables, pick(EvidenceOptions, values))


def pick(kind: Any, values: dict[str, Any], prefix: str = "") -> Any:
    """One kind of options from a config section or a command line. Absent and None both mean the default."""
    given = {entry.name: values.get(prefix + entry.name) for entry in fields(kind)}
    return kind(**{name: value for name, value in given.items() if value is not None})


def qid_file(values: dict[str, Any]) -> str:
    """Beside the data, so that a study and a later fit pay for the links once."""
    return values.get("qids") or f"{values['data']}.qids.yaml"
