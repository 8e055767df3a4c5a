from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from knowstfm.papers.graph_priors.facts import fingerprint
from knowstfm.papers.graph_priors.plan import trial_settings
from knowstfm.priors.catalog import build_prior
from knowstfm.priors.causal.samplers import FAMILIES, sample_graph
from knowstfm.priors.causal.scm import TOLERANCE, sample_scm
from knowstfm.priors.draw import Draw

quick = settings(max_examples=60, deadline=None, derandomize=True, database=None)
seeds, node_counts = st.integers(0, 10**6), st.integers(5, 35)
NOISE = (0.2, 1.0), (0.1, 0.3)


def searched_graph(family, seed, nodes):
    """A graph at any settings that the search can draw."""
    sampler = FAMILIES[family](**trial_settings(family, seed, 0))
    return sample_graph(sampler, np.random.default_rng(seed), nodes, (1, 3))


def many(family, count=60, nodes=30, **overrides):
    rng = np.random.default_rng(0)
    return [sample_graph(FAMILIES[family](**overrides), rng, nodes, (1, 3)) for _ in range(count)]


def hub_parents(graphs):
    """How many parents, and how many links in all, each graph's largest hub has."""
    degrees = [graph.edges.sum(0) + graph.edges.sum(1) for graph in graphs]
    return np.array([(g.edges[:, d.argmax()].sum(), d.max()) for g, d in zip(graphs, degrees, strict=True)]).T


def graph_prior(**entry):
    return build_prior({"generator": "graph", "shape": {"support_rows": [40, 60], "query_rows": 20}} | entry)


@pytest.mark.parametrize("family", FAMILIES)
@quick
@given(seeds, node_counts)
def test_graphs_are_acyclic_with_an_interior_target(family, seed, nodes):
    graph = searched_graph(family, seed, nodes)
    network, seen = nx.DiGraph(graph.edges), set(graph.owner[graph.visible])
    assert nx.is_directed_acyclic_graph(network)
    assert graph.target in seen
    assert seen & set(network.predecessors(graph.target)) and seen & set(network.successors(graph.target))
    assert set(np.bincount(graph.owner, minlength=nodes)) <= {1, 2, 3}
    assert graph.feedback.any() == (family == "feedback")


def test_erdos_renyi_has_its_density_and_smaller_hubs():
    graphs = many("erdos_renyi", edge_probability=(0.2, 0.2))
    assert np.mean([graph.edges.sum() for graph in graphs]) / (30 * 29 / 2) == pytest.approx(0.2, abs=0.015)
    assert hub_parents(graphs)[1].mean() + 4 < hub_parents(many("ba_random", links=(3, 3)))[1].mean()  # as dense


def test_hierarchical_hubs_are_sources_and_randomly_ordered_hubs_are_colliders():
    parents, links = hub_parents(many("ba_hierarchical", links=(2, 2)))
    assert parents.max() <= 2 and (parents / links).mean() < 0.15
    parents, links = hub_parents(many("ba_random", links=(2, 2)))
    assert (parents > 2).mean() > 0.7 and (parents / links).mean() == pytest.approx(0.5, abs=0.1)


def test_attachment_is_as_preferential_as_networkx_makes_it():
    theirs = [max(dict(nx.barabasi_albert_graph(30, 2, seed=seed).degree).values()) for seed in range(300)]
    assert hub_parents(many("ba_hierarchical", 300, links=(2, 2)))[1].mean() == pytest.approx(np.mean(theirs), abs=0.7)


def test_block_graphs_are_modular_and_cascade_forward():
    blocks = many("stochastic_block", 20, blocks=(3, 3))
    as_dense = many("erdos_renyi", 20, edge_probability=(0.24, 0.24))
    assert min(fingerprint(g.edges)["modularity"] for g in blocks) > max(
        fingerprint(g.edges)["modularity"] for g in as_dense
    )
    assert not any(np.tril(graph.edges).any() for graph in blocks)


@pytest.mark.parametrize("family", ["ba_hierarchical", "stochastic_block"])
def test_the_target_varies_in_depth_where_node_numbers_are_causal(family):
    assert len({graph.target for graph in many(family)}) > 10


def test_columns_are_hidden_at_the_set_rate():
    assert all(graph.visible.all() for graph in many("erdos_renyi", max_hidden=0))
    assert np.mean([1 - g.visible.mean() for g in many("erdos_renyi", max_hidden=0.4)]) == pytest.approx(0.2, abs=0.05)


@quick
@given(st.sampled_from(sorted(set(FAMILIES) - {"feedback"})), seeds, node_counts)
def test_a_push_on_the_target_moves_its_children_and_only_descendants(family, seed, nodes):
    graph, rng = searched_graph(family, seed, nodes), np.random.default_rng(seed)
    scm = sample_scm(graph, rng, *NOISE)
    noise = rng.standard_normal((len(graph.owner), 8), dtype=np.float32)
    values = scm.solve(noise)
    moved = set(graph.owner[(scm.solve(noise + (graph.owner == graph.target)[:, None]) - values).any(1)])
    network = nx.DiGraph(graph.edges)
    assert set(network.successors(graph.target)) <= moved <= nx.descendants(network, graph.target) | {graph.target}
    assert np.array_equal(replace(scm, cyclic=True).solve(noise), values)  # a second sweep changes nothing


@quick
@given(seeds, node_counts)
def test_feedback_closes_loops_that_settle_on_one_equilibrium_from_any_start(seed, nodes):
    graph, rng = searched_graph("feedback", seed, nodes), np.random.default_rng(seed)
    assert all(nx.has_path(nx.DiGraph(graph.edges), end, start) for start, end in np.argwhere(graph.feedback))
    scm = sample_scm(graph, rng, *NOISE)
    noise = rng.standard_normal((len(graph.owner), 8), dtype=np.float32)
    elsewhere = noise + 100 * scm.weights.any(1, keepdims=True) * rng.normal(size=noise.shape)  # roots stay noise
    for _ in range(100):
        scm.sweep(elsewhere, noise)
    np.testing.assert_allclose(scm.solve(noise), elsewhere, atol=10 * TOLERANCE)
    assert not np.array_equal(scm.solve(noise), replace(scm, cyclic=False).solve(noise))


@quick
@given(seeds)
def test_episodes_are_finite_balanced_and_a_function_of_the_draw(seed):
    prior, draw = graph_prior(weights=dict.fromkeys(FAMILIES, 1)), Draw(seed, 3, 10, 2)
    episode = prior(draw)
    task = episode.task
    assert task.support.equal(prior(draw).task.support) and not task.support[0].equal(task.support[1])
    assert task.support.isfinite().all() and task.support.shape[2] >= 2 and task.query.shape[1] == 20
    sizes = torch.cat([task.labels, episode.answers], dim=1)[0].bincount()
    assert len(sizes) == task.classes and sizes.max() - sizes.min() <= 1


def test_tables_of_a_batch_share_their_model_and_never_show_the_target():
    prior = graph_prior(weights={"erdos_renyi": 1}, shape={"nodes": [5, 8], "support_rows": [4000, 4000]})
    for index in range(10):
        task = prior(Draw(0, index, 10, 2)).task
        torch.testing.assert_close(task.support[0].std(0), task.support[1].std(0), rtol=0.1, atol=0)
        by_column = task.labels[0][task.support[0].argsort(0)]
        assert (by_column.diff(dim=0) < 0).any(0).all()  # the target's column would sort the labels


@pytest.mark.parametrize(("progress", "share"), [(0, 0.75), (0.5, 0.375), (1, 0)])
def test_a_curriculum_moves_from_its_first_weights_to_its_last(progress, share):
    prior = graph_prior(weights={"erdos_renyi": 3, "ba_random": 1}, final_weights={"stochastic_block": 5})
    rng = np.random.default_rng(0)
    drawn = Counter(type(prior.graph(rng, progress)[0]) for _ in range(500))
    assert drawn[FAMILIES["erdos_renyi"]] / 500 == pytest.approx(share, abs=0.06)
    assert drawn[FAMILIES["stochastic_block"]] / 500 == pytest.approx(progress, abs=0.06)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"weights": {"erdos": 1}}, "Unknown graph families"),
        ({"weights": {"erdos_renyi": 0}}, "not all zero"),
        ({"weights": {"erdos_renyi": 1}, "families": {"erdos_renyi": {"links": [1, 2]}}}, "no setting 'links'"),
        ({"weights": {"erdos_renyi": 1}, "shape": {"nodes": [9, 5]}}, "lower end comes first"),
        ({"weights": {"ba_random": 1}, "families": {"ba_random": {"links": [1, 1]}}}, "Allow more nodes or edges"),
        ({"generator": "grpah"}, "Unknown prior generator 'grpah'"),
    ],
)
def test_impossible_entries_are_explained(entry, message):
    with pytest.raises(ValueError, match=message):
        graph_prior(**entry)(Draw(0, 0, 1, 1))
