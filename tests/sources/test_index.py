import os
import subprocess
import sys
import tracemalloc
from itertools import product

import networkx as nx
import numpy as np
import pytest
from knowstfm.graphs import index as index_module
from knowstfm.graphs.controls import density, diagonal_graph, random_graph
from knowstfm.graphs.index import GraphIndex
from knowstfm.graphs.sources import load_graph


def random_case(seed):
    rng = np.random.default_rng(seed)
    links = [tuple(pair) for pair in rng.integers(30, size=(25, 2))]
    groups = {name: [(rng.integers(30), rng.integers(5)) for _ in range(15)] for name in ("disease", "pathway")}
    return GraphIndex.from_links(range(30), links, groups), links, groups, list(rng.permutation(36)[:24])


@pytest.mark.parametrize("seed", range(10))
def test_projection_is_the_papers_three_rules(seed, tmp_path):
    index, links, groups, columns = random_case(seed)

    def linked(a, b):
        shared = any((a, group) in pairs and (b, group) in pairs for pairs in groups.values() for group in range(5))
        return a != b and ((a, b) in links or (b, a) in links or shared)

    expected = np.reshape([linked(a, b) for a, b in product(columns, repeat=2)], (24, 24))
    index.save(tmp_path / "index.npz")
    for graph in (index, load_graph(tmp_path / "index.npz")):
        np.testing.assert_array_equal(graph.project(columns).toarray(), expected)
        assert list(graph.covers(columns)) == [column < 30 for column in columns]

    direct, members = index.relations(columns)
    rebuilt = (direct + sum(held @ held.T for held in members.values())).toarray() > 0
    np.testing.assert_array_equal(rebuilt & ~np.eye(24, dtype=bool), expected)


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffle_keeps_the_topology_among_the_covered_columns(seed):
    index, _, _, columns = random_case(seed)
    real, shuffled = index.project(columns).toarray(), index.shuffled(seed, columns).project(columns).toarray()
    assert nx.is_isomorphic(nx.from_numpy_array(real), nx.from_numpy_array(shuffled))
    assert (real != shuffled).any()
    assert not shuffled[~index.covers(columns)].any()
    np.testing.assert_array_equal(shuffled, index.shuffled(seed, columns[::-1]).project(columns).toarray())


def test_networkx_graphs_of_any_kind():
    graph = nx.MultiDiGraph([(0, 1), (0, 1), (1, 1), (("a", 2), 0)])
    projected = load_graph(graph).project([np.int64(0), 1, ("a", 2), "other"]).toarray()
    assert projected.tolist() == [[0, 1, 1, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    assert load_graph(nx.Graph()).project(["a", "b"]).nnz == 0
    with pytest.raises(TypeError, match="networkx graph or the path"):
        load_graph(np.eye(2))


def test_old_names_match_on_both_sides_and_nodes_of_one_gene_merge(genes):
    index = load_graph(nx.Graph([("HER2", "7157"), ("ERBB2", "ND5"), ("HER2", "ERBB2"), ("age", "sex")]), genes)
    assert index.project(["NGL", "p53", "MT-ND5"]).toarray().tolist() == [[0, 1, 1], [1, 0, 0], [1, 0, 0]]
    assert list(index.covers(["SHARED", "2064", 2064, "age", "Age"])) == [False, True, False, True, True]


def test_one_huge_group_is_never_expanded():
    index = GraphIndex.from_links([], [], {"pathway": ((gene, "all") for gene in range(60_000))})
    tracemalloc.start()
    whole, part = index.relations(range(60_000)), index.project(range(300))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (whole.groups["pathway"].nnz, part.nnz) == (60_000, 300 * 299)
    assert peak < 50e6


def test_newer_and_broken_files_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "index.npz"
    with monkeypatch.context() as patch:
        patch.setattr(index_module, "versioned", lambda header: {"format_version": 2, **header})
        random_case(0)[0].save(path)
    with pytest.raises(ValueError, match=r"format version 2.*Upgrade"):
        GraphIndex.load(path)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match="not a whole graph index"):
        GraphIndex.load(path)


@pytest.mark.parametrize(("columns", "share"), [(1, 0), (5, 0.3), (9, 1), (100, 0.02), (100, 0.6)])
def test_the_random_control_matches_the_density(columns, share):
    graph = random_graph(columns, share, seed=0)
    matrix = graph.toarray()
    assert density(graph) == pytest.approx(share)
    assert (matrix == matrix.T).all() and not matrix.diagonal().any() and matrix.max() <= 1
    assert (random_graph(columns, share / 2, seed=0).toarray() <= matrix).all()
    assert density(diagonal_graph(columns)) == 0


def test_an_index_is_the_same_file_whenever_it_is_built(tmp_path):
    """Scores and their journals record its checksum. Python orders a set of names anew in each process."""
    (tmp_path / "hgnc.tsv").write_text(f"symbol\talias_symbol\nERBB2\t{'|'.join(f'HER{n}' for n in range(20))}\n")
    script = (
        "import sys; from knowstfm.data.genes import read_hgnc; from knowstfm.graphs.index import GraphIndex;"
        "GraphIndex.from_links([], [('ERBB2', 'EGFR')]).with_aliases(read_hgnc('hgnc.tsv')).save(sys.argv[1])"
    )
    for seed in "12":
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", script, seed], cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
