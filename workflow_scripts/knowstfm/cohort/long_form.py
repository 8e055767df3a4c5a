"""A table with a row for each measurement, as Olink, qPCR machines and the tidyverse write it."""

import re

import numpy as np
import pandas as pd

from knowstfm.cohort.matrix import Matrix
from knowstfm.cohort.options import FeatureOptions
from knowstfm.cohort.table import Table
from knowstfm.data.names import names_a_person, names_an_id, squeeze
from knowstfm.io.messages import listed

# Titles, best first.
_FEATURE_TITLES = [
    re.compile(r"(gene|hgnc)?symbol|assay(name)?|gene(name)?|analyte|target(name)?|protein|metabolite|(bio)?marker"),
    re.compile(r"(gene|feature|probe|protein|transcript|olink|target)id|feature|probe|uniprot|taxon|otu"),
    re.compile(r"variable|parameter|measure(ment)?|test(name)?|name|key"),
]
_VALUE_TITLES = [
    re.compile(r"npx|value|counts?|expr(ession)?|result|abundance|intensity|conc(entration)?|c[tq]"),
    re.compile(r"tpm|fpkm|cpm|level|reads"),
]
_FEWEST_FILLED = 0.5  # of the samples x features


def widened(table: Table, options: FeatureOptions, notes: list[str]) -> Table | None:
    """A row for each sample, with whatever is constant within samples, then the features. None for any other table."""
    found = _sample_and_feature(table, options) if options.samples_in is None or options.value_column else None
    if found is None:
        if options.value_column:
            raise ValueError(
                "--value-column is for a table with a row for each sample and feature, and this one has no such two "
                "columns. Name them with --id and --gene-column."
            )
        return None
    sample, feature = found
    (rows, ids), (columns, names) = (pd.factorize(np.array(table.text(column))) for column in found)
    first_rows = np.unique(rows, return_index=True)[1]
    constant = [column for column in range(len(table.header)) if _is_constant_within(table, column, first_rows[rows])]
    varying = sorted(set(range(len(table.header))) - {*constant, feature})
    value = _value_column(table, varying, options, feature)

    cells = pd.DataFrame({"number": table.numbers_in(value), "word": table.words_in(value)}).groupby([rows, columns])
    if (repeats := int((cells.size() > 1).sum())) > 0:
        notes.append(f"{repeats:,} values were measured more than once, and averaged.")
    numbers, words = cells["number"].mean().unstack(), cells["word"].first().unstack().astype(object)
    notes.append(
        f"The table is in long form (--value-column): {table.header[value]!r} of {len(names):,} values of "
        f"{table.header[feature]!r}, in {len(ids):,} of {table.header[sample]!r}."
    )
    about = table.rows(first_rows).columns([sample, *(column for column in constant if column != sample)])
    by_column = enumerate(words.where(words.notna(), None).to_numpy().T)
    worded = {column: each for column, each in by_column if each.astype(bool).any()}
    return about.joined(Table(names.tolist(), Matrix.of(numbers.to_numpy(float)), worded))


def _sample_and_feature(table: Table, options: FeatureOptions) -> tuple[int, int] | None:
    """Two columns whose values cross. Patients by visits cross too, so the features' column must be titled as such."""
    if len(table.header) > 50:
        return None
    named = [table.find(name) if name else None for name in (options.id, options.gene_column)]
    features = _titled(table, range(len(table.header)), _FEATURE_TITLES) if named[1] is None else [named[1]]
    samples = [column for column, name in enumerate(table.header) if not column or names_an_id(name)]
    samples.sort(
        key=lambda column: ("sample" not in squeeze(table.header[column]), not names_a_person(table.header[column]))
    )
    for feature in features:
        for sample in samples if named[0] is None else [named[0]]:
            pairs = set(zip(table.text(sample), table.text(feature), strict=True))
            ids, names = ({pair[side] for pair in pairs} for side in (0, 1))
            is_filled = len(pairs) > _FEWEST_FILLED * len(ids) * len(names)
            # Technical replicates repeat a pair a few times. A category beside a site's id repeats it often.
            if len(names) > 1 and is_filled and len(pairs) > max(len(ids), len(names), len(table) / 5):
                return sample, feature
    return None


def _value_column(table: Table, varying: list[int], options: FeatureOptions, feature: int) -> int:
    if options.value_column:
        return table.require(options.value_column, "--value-column")
    numeric = [column for column in varying if (~np.isnan(table.numbers_in(column))).mean() > 0.5]
    numeric = [column for column in numeric if not names_an_id(table.header[column])]
    if len(chosen := _titled(table, numeric, _VALUE_TITLES)[:1] or numeric) == 1:
        return chosen[0]
    raise ValueError(
        f"The table seems to have a row for each sample and {table.header[feature]!r}, with its values in one of "
        f"{listed(table.header[column] for column in varying)}. Name it with --value-column. If each row is a sample "
        "of its own, pass --samples-in rows."
    )


def _titled(table: Table, columns: range | list[int], titles: list[re.Pattern[str]]) -> list[int]:
    return [column for title in titles for column in columns if title.fullmatch(squeeze(table.header[column]))]


def _is_constant_within(table: Table, column: int, first_of_sample: np.ndarray) -> bool:
    cells = np.array(table.text(column))
    return bool((cells == cells[first_of_sample]).all())
