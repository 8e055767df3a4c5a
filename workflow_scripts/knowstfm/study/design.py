"""What a study runs. Light enough for the Snakefile and the command line to import."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knowstfm.cohort.cohort import Cohort

# The arms. Each is scored on the same folds.
MODEL, NO_GRAPH, SHUFFLED = "model", "no_graph", "shuffled"

BASELINE_FEATURES = 100  # picked in each fold: on all genes at once, a classical model would be a weak rival
PERMUTATIONS_PER_JOB = 20
FEWEST_SAMPLES = 10
FEWEST_PER_CLASS = 3


@dataclass(frozen=True)
class Design:
    """The settings that every cross-validation of a study shares. Their defaults are in config.yaml."""

    model: str
    adaptation: str
    folds: int
    seed: int
    device: str = "auto"


def permutation_blocks(permutations: int) -> list[str]:
    """Ranges such as "1-20", one for each job, so that asking for more permutations keeps the finished jobs."""
    starts = range(1, permutations + 1, PERMUTATIONS_PER_JOB)
    return [f"{start}-{min(start + PERMUTATIONS_PER_JOB - 1, permutations)}" for start in starts]


def usable_folds(cohort: "Cohort", wanted: int) -> int:
    """How many folds the cohort can fill. One that is too small to cross-validate is refused."""
    members = list(zip(cohort.labels, cohort.groups, strict=True))
    units = {name: len({group for label, group in members if label == name}) for name in cohort.classes}
    unit = f"different values of {cohort.group_name!r}" if cohort.group_name else "samples"
    if not cohort.group_name and len(set(cohort.groups)) < len(members):
        unit = "samples that are not replicates of one another (--group)"
    if small := {name: count for name, count in units.items() if count < FEWEST_PER_CLASS}:
        raise ValueError(
            f"Cross-validation needs {FEWEST_PER_CLASS} or more {unit} in each class, but "
            f"{', '.join(f'{name!r} has {count}' for name, count in small.items())}. "
            "Merge such classes, or list the others with --classes."
        )
    if len(members) < FEWEST_SAMPLES:
        raise ValueError(f"A study needs {FEWEST_SAMPLES} samples or more, but there are {len(members)}.")
    return min(wanted, max(units.values()))
