"""What a study runs. Light enough for the Snakefile and the command line to import."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from knowstfm.cohort.cohort import Cohort

# The arms. Each is scored on the same folds.
MODEL, NO_GRAPH, SHUFFLED = "model", "no_graph", "shuffled"
NO_EVIDENCE, SHUFFLED_EVIDENCE = "no_evidence", "shuffled_evidence"
COVARIATES_ALONE, LINEAR_COVARIATES = "covariates", "linear_covariates"

BASELINE_FEATURES = 100  # picked in each fold: on all genes at once, a classical model would be a weak rival
PERMUTATIONS_PER_JOB = 200  # a job's imports cost as much as dozens of them
TUNED_PERMUTATIONS_PER_JOB = 40
FEWEST_SAMPLES = 10
FEWEST_GROUPS = 6  # two for each of the fewest folds


@dataclass(frozen=True)
class Design:
    """The settings that every cross-validation of a study shares. Their defaults are in config.yaml."""

    model: str
    adaptation: str
    folds: int
    seed: int
    device: str = "auto"

    @property
    def may_tune(self) -> bool:
        return self.adaptation != "none" and (self.model, self.adaptation) != ("default", "auto")


def permutation_blocks(permutations: int, design: Design) -> list[str]:
    """Ranges such as "1-200", one for each job, so that asking for more permutations keeps the full ones."""
    size = TUNED_PERMUTATIONS_PER_JOB if design.may_tune else PERMUTATIONS_PER_JOB
    return [f"{start}-{min(start + size - 1, permutations)}" for start in range(1, permutations + 1, size)]


def usable_folds(cohort: Cohort, wanted: int, horizon: float | None = None) -> int:
    """How many folds the cohort can fill. One that is too small to cross-validate is refused."""
    from knowstfm.study.scoring import Scoring

    scoring = Scoring.of(cohort, horizon)
    groups, strata = scoring.groups, cohort.target.strata(cohort.values)
    unit = f"different values of {cohort.group_name!r}" if cohort.group_name else "samples"
    if not cohort.group_name and len(set(groups)) < len(groups):
        unit = "samples that are not replicates of one another (--group)"
    scoring.endpoint.require_enough(groups, unit)
    if scoring.is_confounded:
        raise ValueError(
            f"{cohort.label_name!r}{', or one of its classes,' * bool(cohort.classes)} differs only between the "
            f"batches in {cohort.batch_name!r}, and within none, so nothing can tell it from the batches' offsets."
            + " List the other classes with --classes."
            * bool(cohort.classes)
        )
    if horizon is not None and cohort.endpoint != "survival":
        raise ValueError("--horizon is a time of survival. Add --time and --event, or leave it out.")
    if len(groups) < FEWEST_SAMPLES:
        raise ValueError(f"A study needs {FEWEST_SAMPLES} samples or more, but there are {len(groups)}.")
    if cohort.endpoint != "classes" and len(set(groups)) < FEWEST_GROUPS:
        raise ValueError(f"Cross-validation needs {FEWEST_GROUPS} or more {unit}, but there are {len(set(groups))}.")
    return min(wanted, max(len(set(groups[strata == stratum])) for stratum in set(strata)))
