"""The demo's data: a simulated panel with planted pathways, and the graph that knows them. No gene in it is real."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from knowstfm.data.locations import PRIMEKG_COLUMNS
from knowstfm.data.prepared import labelled
from knowstfm.io.storage import atomic_path


@dataclass(frozen=True)
class Simulation:
    """Pathway p holds the genes p * pathway_size and up. The genes after the last pathway belong to none."""

    samples: int = 72
    genes: int = 400
    classes: int = 2
    pathways: int = 25
    pathway_size: int = 12
    planted: int = 3  # pathways whose activity depends on the class
    effect: float = 1.5  # distance between class means, in standard deviations of a pathway's activity
    loadings: Sequence[float] = (0.4, 0.9)  # the range of how far a gene follows its pathway, against a noise of 1

    def __post_init__(self) -> None:
        if self.pathways * self.pathway_size > self.genes or self.planted > self.pathways:
            raise ValueError(f"{self} does not add up: the pathways must fit in the genes, and hold the planted ones.")

    @property
    def names(self) -> list[str]:
        return [f"SIM{gene:04d}" for gene in range(self.genes)]


def simulate_panel(seed: int, simulation: Simulation | None = None) -> pd.DataFrame:
    """A prepared data set on a log2 scale. Every seed gives another panel that the one simulated graph describes.

    Examples
    --------
    >>> panel = simulate_panel(0, Simulation(samples=20))
    >>> panel.shape, list(panel.columns[:2])
    ((20, 402), ['sample', 'label'])
    """
    plan, rng = simulation or Simulation(), np.random.default_rng(seed)
    labels = rng.permutation(np.arange(plan.samples) % plan.classes)
    activity = rng.normal(size=(plan.samples, plan.pathways))
    for pathway in rng.choice(plan.pathways, plan.planted, replace=False):
        activity[:, pathway] += plan.effect * rng.permutation(plan.classes)[labels]
    values = rng.normal(size=(plan.samples, plan.genes))
    members = plan.pathways * plan.pathway_size
    values[:, :members] += activity.repeat(plan.pathway_size, axis=1) * rng.uniform(
        plan.loadings[0], plan.loadings[1], members
    )
    values = rng.uniform(5, 11, plan.genes) + values * rng.uniform(0.3, 0.8, plan.genes)
    samples = [f"simulated-{sample:03d}" for sample in range(plan.samples)]
    features = pd.DataFrame(values.astype("float32"), index=samples, columns=plan.names)
    return labelled(features.iloc[:, rng.permutation(plan.genes)], pd.Series([f"class-{label}" for label in labels]))


def write_simulated_graph(path: str | PathLike[str], simulation: Simulation | None = None) -> None:
    """Write the pathways in PrimeKG's layout, with interactions and diseases drawn at random as distractors."""
    plan, rng = simulation or Simulation(), np.random.default_rng(0)
    genes = [("gene/protein", "simulated", f"S{number}", name) for number, name in enumerate(plan.names)]

    def group(kind: str, number: int) -> tuple[str, ...]:
        return kind, "simulated", str(number), f"simulated {kind} {number}"

    members = range(plan.pathways * plan.pathway_size)
    rows = [("pathway_protein", *genes[gene], *group("pathway", gene // plan.pathway_size)) for gene in members]
    rows += [("protein_protein", *genes[a], *genes[b]) for a, b in enumerate(rng.permutation(plan.genes))]
    for gene in rng.choice(plan.genes, plan.genes // 4, replace=False):
        rows.append(("disease_protein", *genes[gene], *group("disease", int(rng.integers(plan.pathways)))))
    with atomic_path(path) as scratch:
        pd.DataFrame(rows, columns=PRIMEKG_COLUMNS).to_csv(scratch, index=False)
