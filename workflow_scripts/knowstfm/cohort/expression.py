"""An expression matrix: its scale and its gene names. Every step works within a sample, and none sees a label."""

import re
from functools import lru_cache

import numpy as np
import pandas as pd

from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.samples import Samples
from knowstfm.data.genes import GeneNames, date_genes, load_hgnc, merge_genes, name_key, read_hgnc
from knowstfm.data.probes import load_probes, read_probes
from knowstfm.data.retries import Retries, ServiceError
from knowstfm.messages import listed

SCALES = {"counts": "counts", "linear": "linear values", "log": "log values"}

_IDENTIFIERS = {
    "Ensembl ids": r"ENS[A-Z]*\d{11}(\.\d+)?",
    "probes": r".*_[as]t|ILMN_\d+|A_\d+_P\d+|cg\d{8}",
    "numeric ids": r"\d+",
    "symbols": r"[A-Z]([A-Z0-9]*(orf\d+)?|[a-z0-9]{1,6})([-.][A-Za-z0-9]+)*|(?i:g|gene)[_-]?\d+",  # also of mice
}
_COUNTER_TOTALS = re.compile(r"__[a-z_]+|N_(unmapped|multimapping|noFeature|ambiguous)")  # of HTSeq and STAR
_WITH_ENTREZ_ID = re.compile(r"([^|]+)\|(\d+)|(\S+) \((\d+)\)")  # TCGA's TP53|7157 and DepMap's TP53 (7157)
_ABOVE_ANY_LOG = 32  # log2 of a measured abundance stays below this
_WIDE = 200  # from here on, columns that are named like symbols are genes; from ten times as many, any are
_ONE_QUICK_TRY = Retries(attempts=1, timeout=10)


def identifier_kind(names: list[str]) -> str:
    some = names[:: max(1, len(names) // 500)]
    for kind, pattern in _IDENTIFIERS.items():
        if sum(re.fullmatch(pattern, name) is not None for name in some) > len(some) / 2:
            return kind
    return "names"


def looks_like_genes(names: list[str], transposed: bool) -> bool:
    """Whether numeric features are genes. A clinical table has ALB and AST, or V1 to V40; a panel has TP53 and CD8A."""
    kind, stems = identifier_kind(names), {re.sub(r"\d+", "", name) for name in names}
    if transposed or kind in ("Ensembl ids", "probes") or len(names) >= _WIDE * (10 if kind == "names" else 1):
        return True
    numbered = sum(any(map(str.isdigit, name)) for name in names)
    return kind == "symbols" and numbered >= len(names) / 2 and len(stems) >= len(names) / 2


def guess_scale(values: np.ndarray) -> str:
    seen = values[np.isfinite(values)]
    if not len(seen):
        return "log"
    whole = (seen % 1 == 0).all()
    # One stray value, such as a code of 9999 for a gap, must not decide.
    if np.quantile(seen, 0.999 if whole else 0.995, method="lower") <= _ABOVE_ANY_LOG:
        return "log"
    # Estimated counts, TPM and FPKM are not whole, but unlike intensities they are often exactly zero.
    return "counts" if seen.min() >= 0 and (whole or (seen == 0).mean() > 0.02) else "linear"


@lru_cache(maxsize=2)
def gene_names(hgnc: str | None) -> GeneNames:
    """The resolver that --hgnc asks for. If the download is out of reach it is empty, and names stay as they are."""
    if hgnc is not None:
        return GeneNames() if hgnc == "none" else read_hgnc(hgnc)
    try:
        return load_hgnc(_ONE_QUICK_TRY)
    except ServiceError:
        return GeneNames()


def read_expression(
    samples: Samples, options: FeatureOptions, platform: str | None, notes: list[str]
) -> tuple[pd.DataFrame, str]:
    """Log-scale values under approved symbols, and the scale that the file was on."""
    names = samples.table.header
    if totals := [name for name in names if _COUNTER_TOTALS.fullmatch(name)]:
        notes.append(f"The read counter's totals are not genes: {listed(totals)}.")
    genes = [column for column, name in enumerate(names) if name not in totals]
    values, names = samples.table.numbers[:, genes], [names[column] for column in genes]
    scale = options.scale or guess_scale(values)
    table = pd.DataFrame(_to_log_scale(values, scale, samples.ids, notes), samples.ids, _bare_names(names))
    return _name_genes(table, options, platform, notes), scale


def _to_log_scale(values: np.ndarray, scale: str, ids: list[str], notes: list[str]) -> np.ndarray:
    if scale == "log":
        notes.append("Values are taken to be on a log scale already, and are unchanged (--scale).")
        return values
    if scale == "linear":
        notes.append("Values are on a linear scale, and became log2(x + 1), with negative ones as 0 (--scale).")
        return np.log2(values.clip(min=0) + 1)
    if (values < 0).any():
        raise ValueError(
            f"Counts cannot be negative, but the lowest is {np.nanmin(values):g}. Use --scale linear or log."
        )
    depth = np.nansum(values, axis=1, keepdims=True)
    if not depth.all():
        empty = listed(name for name, reads in zip(ids, depth, strict=True) if not reads)
        raise ValueError(f"These samples have no counts at all: {empty}. Remove them.")
    notes.append("Values are counts or abundances, and became log2(counts per million + 1) in each sample (--scale).")
    return np.log2(values / depth * 1e6 + 1)


def _bare_names(names: list[str]) -> list[str]:
    """Names without what was appended to them: an Ensembl version, an Entrez id, or the `.1` that R gives a repeat."""
    present = set(names)

    def bare(name: str) -> str:
        if match := _WITH_ENTREZ_ID.fullmatch(name):
            return match[2] if match[1] == "?" else match[1] or match[3]
        if name.startswith("ENS"):
            return name_key(name)
        stem, _, repeat = name.rpartition(".")
        return stem if repeat.isdigit() and stem in present and stem else name

    return [bare(name) for name in names]


def _name_genes(table: pd.DataFrame, options: FeatureOptions, platform: str | None, notes: list[str]) -> pd.DataFrame:
    given = list(table.columns)
    kind, genes = identifier_kind(given), gene_names(options.hgnc)
    probes = _probe_map(options.platform, platform if kind != "symbols" else None, notes)
    if probes is not None and not probes.keys() & set(given):
        raise ValueError(f"The platform annotates none of the probes, such as {listed(given[:3])}. Check --platform.")
    if probes is None and kind == "probes":
        notes.append("Probes keep their ids, so no graph can match them. Name their annotation with --platform.")
    if not genes.table and options.hgnc is None:
        notes.append("HGNC's table could not be downloaded, so ids and old symbols stay as they are (--hgnc FILE).")
    known = sum(bool(genes.candidates(name)) for name in given)
    unannotated_probes = probes is None and platform is not None and kind == "numeric ids"  # these are no Entrez ids
    if genes.table and probes is None and (unannotated_probes or known < len(given) / 5):
        notes.append("The names do not look like human genes, so they stay as they are.")
        genes = GeneNames()
    dashed = (name.replace(".", "-") for name in given)  # R writes HLA-A as HLA.A
    names = [other if genes.candidates(other) else name for name, other in zip(given, dashed, strict=True)]
    merged, report = merge_genes(table.set_axis(names, axis=1), genes, probes)

    if merged.empty:
        raise ValueError(
            f"No row or column names a single gene: the names start {listed(given[:3])}. See --gene-column."
        )
    notes.append(f"{len(given):,} {kind} gave {merged.shape[1]:,} genes.")
    dates = {name: symbol for name, symbol in report.renamed.items() if date_genes(name_key(name))}
    others = {name: symbol for name, symbol in report.renamed.items() if name not in dates}
    for title, entries in {
        "Spreadsheet dates were turned back into genes": [f"{name} → {symbol}" for name, symbol in dates.items()],
        "Renamed to approved symbols": [f"{name} → {symbol}" for name, symbol in others.items()],
        "Measured more than once, and averaged within each sample": list(report.merged),
        "Ambiguous, and not guessed": [f"{name}: {' or '.join(meant)}" for name, meant in report.ambiguous.items()],
        "Left out, as they name no single gene": list(dict.fromkeys(report.dropped)),
    }.items():
        if entries:
            notes.append(f"{title}: {listed(entries, 30 if 'dates' in title else 6)}.")
    return merged


def _probe_map(chosen: str | None, declared: str | None, notes: list[str]) -> dict[str, str] | None:
    if chosen is not None:
        if chosen == "none":
            return None
        return load_probes(chosen) if re.fullmatch(r"GPL\d+", chosen) else read_probes(chosen)
    if declared is None:
        return None
    try:
        probes = load_probes(declared, _ONE_QUICK_TRY)
    except ServiceError:
        notes.append(f"The annotation of {declared} could not be downloaded (--platform FILE).")
        return None
    notes.append(f"Probes were mapped with GEO's annotation of {declared} (--platform).")
    return probes
