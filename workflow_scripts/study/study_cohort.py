"""Read a user's data and sample sheet."""

from typing import TYPE_CHECKING

from knowstfm.cohort.options import CohortOptions
from knowstfm.cohort.reading import read_cohort
from knowstfm.pipeline.logs import logged
from knowstfm.study.folder import stamped

if TYPE_CHECKING:
    from snakemake.iocontainers import snakemake

with logged(snakemake.log[0]), stamped(snakemake.output.stamp):
    cohort = read_cohort(CohortOptions.from_flat(snakemake.params.settings))
    print(*cohort.notes, sep="\n")
    cohort.save(snakemake.output[0])
