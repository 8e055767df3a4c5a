"""Which features the model relied on, how steadily, and in which direction."""

import networkx as nx
import numpy as np
import pandas as pd
from scipy.stats import rankdata

from knowstfm.cohort.cohort import Cohort
from knowstfm.features.batches import BatchOffsets
from knowstfm.graphs.index import GraphIndex
from knowstfm.study.endpoints import Endpoint
from knowstfm.study.outcomes import Outcomes


def leading_count(features: int) -> int:
    """A feature leads a fold if it is among this many at the top."""
    return min(50, max(1, features // 4))


def rank_features(cohort: Cohort, endpoint: Endpoint, outcomes: Outcomes, graph: GraphIndex | None) -> pd.DataFrame:
    """A row per feature that any fold selected, most important first. Directions describe the whole cohort."""
    importances = outcomes.importances
    leads = (rankdata(-importances, "max", axis=1) <= leading_count(importances.shape[1])) & outcomes.selected
    shares = {"importance": importances, "stability": leads, "selected": outcomes.selected}
    table = pd.DataFrame({name: values.mean(axis=0) for name, values in shares.items()}, cohort.features.columns)
    table = table[table["selected"] > 0].sort_values("importance", ascending=False, kind="stable")
    table = table.join(endpoint.directions(comparable_numbers(cohort, endpoint, table.index)))
    table["direction"] = table["direction"].fillna("")
    if graph is not None:
        table["in_graph"] = graph.covers(table.index)
    return table.rename_axis(cohort.noun)


def subnetwork(leaders: pd.DataFrame, graph: GraphIndex | None) -> nx.Graph:
    """The graph among some rows of the ranking. A link is direct, or runs through a shared pathway or disease."""
    names, network = list(leaders.index), nx.Graph()
    network.add_nodes_from((name, row.dropna().to_dict()) for name, row in leaders.iterrows())
    if graph is not None:
        direct, groups = graph.relations(names)
        relations = {"direct": direct, **{relation: members @ members.T for relation, members in groups.items()}}
        for first, second in np.argwhere(np.triu(graph.project(names).toarray())):
            kinds = [relation for relation, linked in relations.items() if linked[first, second]]
            network.add_edge(names[first], names[second], relations=", ".join(kinds))
    return network


def comparable_numbers(cohort: Cohort, endpoint: Endpoint, columns: pd.Index) -> pd.DataFrame:
    """The numeric ones among the columns, without the batches' offsets. It reads all labels, so is for display only."""
    numbers = cohort.features.select_dtypes(np.number)
    movable = numbers.drop(columns=[*cohort.covariates, *cohort.measurement.covariates], errors="ignore")
    if cohort.batches is not None and not movable.empty:
        values, batches = movable.to_numpy(float), pd.factorize(np.array(cohort.batches))[0]
        moved = BatchOffsets.fit(values, endpoint.memberships, batches)(values, batches)
        moved = pd.DataFrame(moved, movable.index, movable.columns).where(movable.notna())
        numbers = moved.join(numbers.drop(columns=movable.columns))
    return numbers[columns[columns.isin(numbers.columns)]]
