"""The files of `knowstfm example`: two simulated cohorts, with sheets, a graph and an earlier study's results.

Three groups of patients are drawn from one made-up population. One is sequenced, one is measured on an array, and the
third is only seen through its table of results, so that the evidence shares no sample with either cohort.
"""

from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import special, stats

from knowstfm.io.messages import listed
from knowstfm.io.storage import atomic_path

GENES, PATHWAYS, PATHWAY_SIZE = 2000, 100, 15  # the other genes belong to no pathway
SEQUENCED, ON_ARRAY, EARLIER = 100, 80, 200  # patients
RESPONDER, NON_RESPONDER = "responder", "non_responder"

# The pathways whose activity follows each outcome. A pathway's activity has a standard deviation of 1 otherwise.
PLANTED = {"RESPONSE": range(4), "PURITY": range(4, 10), "SURVIVAL": range(10, 16)}
RESPONSE_SHIFTS = np.array([2.0, -2.0, 2.0, -2.0])
PURITY_SLOPE, AGGRESSION_SLOPE = -1.5, 1.5
LOADINGS = (0.1, 0.4)  # how far a gene follows its pathway, against its own noise of 1
LOG2_LEVELS, LOG2_SPREADS = (4, 10), (0.4, 0.8)

AGE_MEAN, AGE_SPREAD, STAGES = 62, 10, ("I", "II", "III")
RESPONSE_ODDS_BY_STAGE = np.array([2.0, 1.0, 0.5])
LOG_HAZARDS = {"aggression": 1.0, "age": 0.3, "stage": 0.4}  # for a standard deviation, or one stage
MEAN_SURVIVAL, FOLLOW_UP = 40, (24, 84)  # months

DEPTHS = (0.5, 2.0)  # of a sequencing library, relative to the usual
ARRAY_GENES, ARRAY_BACKGROUND = 1700, 30
PROBE_OFFSET, PROBE_GAINS, ARRAY_NOISE = 1.0, (0.7, 1.1), 0.15  # on a log2 scale

_NAMES = pd.Index([f"SIM{gene:04d}" for gene in range(1, GENES + 1)], name="gene")
_FILES = f"""\
  counts.tsv          RNA-seq counts of {GENES:,} genes in {SEQUENCED} patients
  clinical.csv        their response, purity, os_months, os_status, age and stage
  array.tsv           another lab's {ON_ARRAY} patients on a microarray, which has {ARRAY_GENES:,} of those genes
  array_clinical.csv  the same columns for those patients
  pathways.gmt        {PATHWAYS} pathways, of which a few follow each outcome
  earlier_study.csv   each gene's t test of the response in {EARLIER} other patients
"""
_ABOUT = f"""\
Everything here is SIMULATED, by `knowstfm example`. No patient, gene or pathway is real.

{_FILES}
Each pathway's name says which outcome was planted in it, so you can check what a study finds. A later stage makes a
response less likely, and survival also depends on age and stage. Because the graph holds the very pathways that were
planted, it can help here. That says nothing of how much a real graph helps on real data.
"""


class Population:
    """What all the patients share: each gene's level, its spread and its pathway."""

    def __init__(self, rng: Generator) -> None:
        self.members = rng.permutation(GENES)[: PATHWAYS * PATHWAY_SIZE].reshape(PATHWAYS, PATHWAY_SIZE)
        self.loadings = rng.uniform(*LOADINGS, self.members.shape)
        self.levels, self.spreads = rng.uniform(*LOG2_LEVELS, GENES), rng.uniform(*LOG2_SPREADS, GENES)

    def draw(self, rng: Generator, patients: int, cohort: str) -> tuple[NDArray, pd.DataFrame]:
        """New patients' true log2 expression (patients x genes), and their sheet."""
        age, purity, aggression = rng.normal(size=(3, patients))
        stage = rng.integers(len(STAGES), size=patients)
        responds = rng.random(patients) < special.expit(np.log(RESPONSE_ODDS_BY_STAGE[stage]))

        activity = rng.normal(size=(patients, PATHWAYS))
        activity[:, PLANTED["RESPONSE"]] += np.outer(responds, RESPONSE_SHIFTS)
        activity[:, PLANTED["PURITY"]] += PURITY_SLOPE * purity[:, None]
        activity[:, PLANTED["SURVIVAL"]] += AGGRESSION_SLOPE * aggression[:, None]
        deviations = rng.normal(size=(patients, GENES))
        deviations[:, self.members] += activity[:, :, None] * self.loadings

        risks = {"aggression": aggression, "age": age, "stage": stage - stage.mean()}
        hazard = np.exp(sum(LOG_HAZARDS[name] * values for name, values in risks.items()))
        death, last_visit = rng.exponential(MEAN_SURVIVAL / hazard), rng.uniform(*FOLLOW_UP, patients)
        columns = {
            "response": np.where(responds, RESPONDER, NON_RESPONDER),
            "purity": special.expit((1 + purity) / 2).round(2),
            "os_months": np.minimum(death, last_visit).round(1),
            "os_status": np.where(death < last_visit, "dead", "alive"),
            "age": (AGE_MEAN + AGE_SPREAD * age).round().astype(int),
            "stage": np.take(STAGES, stage),
        }
        ids = pd.Index([f"simulated-{cohort}{patient:03d}" for patient in range(1, patients + 1)], name="sample")
        return self.levels + self.spreads * deviations, pd.DataFrame(columns, ids)


def example_files(seed: int = 0) -> dict[str, str]:
    """The text of each file, by its name.

    Examples
    --------
    >>> example_files()["clinical.csv"].splitlines()[0]
    'sample,response,purity,os_months,os_status,age,stage'
    """
    rng = np.random.default_rng(seed)
    population = Population(rng)
    expression, sheet = population.draw(rng, SEQUENCED, "A")
    counts = pd.DataFrame(_sequence(rng, expression).T, _NAMES, sheet.index)
    expression, array_sheet = population.draw(rng, ON_ARRAY, "B")
    array = pd.DataFrame(_hybridise(rng, expression).T, _NAMES, array_sheet.index)
    array = array.iloc[np.sort(rng.choice(GENES, ARRAY_GENES, replace=False))]
    expression, earlier_sheet = population.draw(rng, EARLIER, "C")
    results = _test_each_gene(_sequence(rng, expression), (earlier_sheet["response"] == RESPONDER).to_numpy())
    roles = {pathway: outcome for outcome, planted in PLANTED.items() for pathway in planted}
    pathways = [
        [f"SIMULATED_{roles.get(pathway, 'UNRELATED')}_{pathway + 1}", "simulated", *_NAMES[np.sort(members)]]
        for pathway, members in enumerate(population.members)
    ]
    return {
        "README.txt": _ABOUT,
        "counts.tsv": counts.to_csv(sep="\t"),
        "clinical.csv": sheet.to_csv(),
        "array.tsv": array.round(2).to_csv(sep="\t"),
        "array_clinical.csv": array_sheet.to_csv(),
        "pathways.gmt": "".join("\t".join(cells) + "\n" for cells in pathways),
        "earlier_study.csv": results.to_csv(float_format="%.4g"),
    }


def write_example(folder: str | PathLike[str]) -> str:
    """Write the files into `folder`, unless that would replace anything.

    Parameters
    ----------
    folder : path
        It is made if need be. Other files in it are left alone, and so are those of an earlier call.

    Returns
    -------
    str
        What was written, and a command to try on it.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_example(folder).splitlines()[1]
    '  counts.tsv          RNA-seq counts of 2,000 genes in 100 patients'
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file. Name a folder for the example.")
    files = {folder / name: text.encode() for name, text in example_files().items()}
    present = [path for path in files if path.exists() or path.is_symlink()]
    if others := [path.name for path in present if not _holds(path, files[path])]:
        raise ValueError(
            f"{folder} already holds {listed(others)}, which the example would replace. Name a new folder."
        )
    for path in files.keys() - present:
        with atomic_path(path) as scratch:
            scratch.write_bytes(files[path])
    first_command = "knowstfm study counts.tsv --samples clinical.csv --label response --graph pathways.gmt"
    return f"Wrote simulated data to {folder}:\n{_FILES}In that folder, try:\n  {first_command}"


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


def _sequence(rng: Generator, expression: NDArray) -> NDArray:
    return rng.poisson(2**expression * rng.uniform(*DEPTHS, (len(expression), 1)))


def _hybridise(rng: Generator, expression: NDArray) -> NDArray:
    """Log2 intensities. The background flattens weak genes, and each probe has its own offset and gain."""
    signal = np.log2(2**expression + ARRAY_BACKGROUND)
    probed = rng.normal(0, PROBE_OFFSET, GENES) + rng.uniform(*PROBE_GAINS, GENES) * signal
    return probed + rng.normal(0, ARRAY_NOISE, expression.shape)


def _test_each_gene(counts: NDArray, responds: NDArray) -> pd.DataFrame:
    values = np.log2(1 + 1e6 * counts / counts.sum(axis=1, keepdims=True))
    test = stats.ttest_ind(values[responds], values[~responds])
    change = values[responds].mean(axis=0) - values[~responds].mean(axis=0)
    columns = {f"log2FC ({RESPONDER} vs {NON_RESPONDER})": change, "t": test.statistic, "P.Value": test.pvalue}
    return pd.DataFrame(columns, _NAMES).sort_values("P.Value")
