"""Add finished runs to scores.parquet, and cut out the part that some tables read."""

from typing import TYPE_CHECKING

from knowstfm.papers.knowstfm.grid import Grid, Part
from knowstfm.papers.knowstfm.scores import CELL, collect, write_scores
from knowstfm.pipeline.logs import logged

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]):
    cells = Grid(snakemake.config).cells(Part(*snakemake.params.part))
    scores = collect([snakemake.params.runs.format(**cell._asdict()) for cell in cells], snakemake.params.store)
    write_scores(scores[scores.set_index(CELL).index.isin(cells)], snakemake.output.scores)
