"""An expression matrix: which rows are genes, their scale and their names."""

import re

import numpy as np
import pandas as pd

from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.samples import Samples
from knowstfm.cohort.scales import find_scales
from knowstfm.data.genes import (
    ONE_QUICK_TRY,
    GeneMerger,
    GeneNames,
    bare_names,
    date_genes,
    gene_names,
    name_key,
    plan_merging,
)
from knowstfm.data.probes import load_probes, read_probes
from knowstfm.data.retries import ServiceError
from knowstfm.data.species import are_running_numbers, are_simulated, look_like_rodent_genes
from knowstfm.io.messages import listed

_IDENTIFIERS = {
    "Ensembl ids": r"ENS[A-Z]*\d{11}(\.\d+)?",
    "probes": r".*_[as]t|ILMN_\d+|A_\d+_P\d+|cg\d{8}",
    "numeric ids": r"\d+",
    "numbered columns": r"(?i:[vxfc]|pc|var|col(umn)?|feat(ure)?|attr?|dim|band|pixel)[_. ]?\d+",
    "symbols": r"[A-Z]([A-Z0-9]*(orf\d+)?|[a-z0-9]{1,8})([-.][A-Za-z0-9]+)*|(?i:g|gene)[_-]?\d+",  # also of mice
}
_NOT_GENES = {
    "The read counter's totals": re.compile(
        r"X?__[a-z]\w+|no_feature|ambiguous|too_low_aQual|not_aligned|alignment_not_unique"  # HTSeq, new and old
        r"|N_(unmapped|multimapping|noFeature|ambiguous)|Assigned|Unassigned_\w+"  # STAR and featureCounts
    ),
    "Spike-ins and control probes": re.compile(r"ERCC[-._]\d{5}|SIRV\d+|AFFX[-.].*|(POS|NEG)_[A-H](\(.*\))?"),
    "Decoys and contaminants": re.compile(r"(REV__|CON__|rev_|contam_|DECOY_|Cont_).+"),
}
MOST_DOUBLE_CELLS = 50_000_000  # a larger matrix is held in float32, whose seven digits exceed any assay's
_WIDE = 200  # from here on, columns that are named like symbols are genes; from ten times as many, any are


def identifier_kind(names: list[str]) -> str:
    some = names[:: max(1, len(names) // 500)]
    for kind, pattern in _IDENTIFIERS.items():
        if sum(re.fullmatch(pattern, name) is not None for name in some) > len(some) / 2:
            return kind
    return "names"


def looks_like_genes(names: list[str], transposed: bool) -> bool:
    """Whether numeric features are genes. A clinical table has ALB and AST, or V1 to V40; a panel has TP53 and CD8A."""
    kind, stems = identifier_kind(names), {re.sub(r"\d+", "", name) for name in names}
    say_nothing = kind in ("names", "numbered columns") or are_running_numbers(names)
    if transposed or kind in ("Ensembl ids", "probes") or len(names) >= _WIDE * (10 if say_nothing else 1):
        return True
    numbered = sum(any(map(str.isdigit, name)) for name in names)
    return kind == "symbols" and numbered >= len(names) / 2 and len(stems) >= len(names) / 2


def is_technical(name: str) -> bool:
    """True for a read counter's totals, spike-ins and decoys."""
    return any(pattern.fullmatch(name) for pattern in _NOT_GENES.values())


def read_expression(
    samples: Samples, options: FeatureOptions, platform: str | None, notes: list[str], trained_on: str | None = None
) -> tuple[pd.DataFrame, str]:
    """Log-scale values under approved symbols, and the scale that the file was on.

    `trained_on` is the scale of a model's training samples: a few new ones cannot tell TPM from intensities.
    """
    names, others = samples.table.header, set()
    for title, pattern in _NOT_GENES.items():
        if found := [name for name in names if pattern.fullmatch(name)]:
            notes.append(f"{title} are not genes: {listed(found)}.")
            others.update(found)
    genes = [column for column, name in enumerate(names) if name not in others]
    values, ids = samples.table.numbers.columns(genes), np.array(samples.ids, object)
    scales = find_scales(values, samples.batches, options.scale, trained_on, notes)
    merger = _name_genes(bare_names([names[column] for column in genes]), options, platform, notes)
    shape = len(ids), len(merger.symbols)
    logs = np.empty(shape, np.float32 if np.prod(shape) > MOST_DOUBLE_CELLS else float)
    for members, scale in scales:
        for rows, block in values.rows(members).blocks():
            logs[members[rows]] = merger(scale.logs(block, ids[members[rows]].tolist()))
    return pd.DataFrame(logs, samples.ids, merger.symbols, copy=False), "log" if len(scales) > 1 else scales[0][1].name


def _name_genes(given: list[str], options: FeatureOptions, platform: str | None, notes: list[str]) -> GeneMerger:
    kind = identifier_kind(given)
    probes = _probe_map(options.platform, platform if kind != "symbols" else None, notes)
    if probes is not None and not probes.keys() & set(given):
        raise ValueError(f"The platform annotates none of the probes, such as {listed(given[:3])}. Check --platform.")
    if probes is None and kind == "probes":
        notes.append("Probes keep their ids, so no graph can match them. Name their annotation with --platform.")
    symbols = given if probes is None else [probes[name] for name in given if name in probes]
    is_rodent = look_like_rodent_genes(symbols)
    if is_rodent:
        notes.append("The names are those of mouse or rat genes, and stay as they are.")
    # Without their annotation, a platform's numbered probes are no Entrez ids.
    are_probes = probes is None and platform is not None and kind == "numeric ids"
    genes = GeneNames() if is_rodent else _human_names(symbols, are_probes, options.hgnc, notes)
    dashed = (name.replace(".", "-") for name in given)  # R writes HLA-A as HLA.A
    names = [other if genes.candidates(other) else name for name, other in zip(given, dashed, strict=True)]
    merger, report = plan_merging(names, genes, probes, str.capitalize if is_rodent else str)

    if not merger.symbols:
        raise ValueError(
            f"No row or column names a single gene: the names start {listed(given[:3])}. See --gene-column."
        )
    notes.append(f"{len(given):,} {kind} gave {len(merger.symbols):,} genes.")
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
    return merger


def _human_names(names: list[str], are_probes: bool, hgnc: str | None, notes: list[str]) -> GeneNames:
    """HGNC's table, or an empty one if these names are not its own."""
    if hgnc is None and are_simulated(names):
        notes.append("These genes are simulated: no result on them is about real biology.")
        return GeneNames()
    genes = gene_names(hgnc)
    if not genes.table:
        if hgnc is None:
            notes.append("HGNC's table could not be downloaded, so ids and old symbols stay as they are (--hgnc FILE).")
        return genes
    known = sum(bool(genes.candidates(name)) for name in names) / len(names)
    # A zebrafish's genes are in lower case, and about half of them share a human symbol.
    fewest_known = 0.8 if sum(map(str.islower, names)) > len(names) / 2 else 0.2
    if are_probes or known < fewest_known or are_running_numbers(names) or identifier_kind(names) == "numbered columns":
        notes.append("The names do not look like human genes, so they stay as they are.")
        return GeneNames()
    return genes


def _probe_map(chosen: str | None, declared: str | None, notes: list[str]) -> dict[str, str] | None:
    if chosen is not None:
        if chosen == "none":
            return None
        return load_probes(chosen) if re.fullmatch(r"GPL\d+", chosen) else read_probes(chosen)
    if declared is None:
        return None
    try:
        probes = load_probes(declared, ONE_QUICK_TRY)
    except ServiceError, OSError:
        notes.append(f"The annotation of {declared} could not be downloaded (--platform FILE).")
        return None
    notes.append(f"Probes were mapped with GEO's annotation of {declared} (--platform).")
    return probes
