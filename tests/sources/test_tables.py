import gzip
import hashlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from knowstfm.data.retries import ServiceError
from knowstfm.data.sheets import Sheet, read_sheet
from knowstfm.data.simulated import Simulation, simulate_panel, write_simulated_graph
from knowstfm.graphs.sources import load_graph
from knowstfm.papers.knowstfm.datasets import fetch_table, prepare_table, sample_network
from knowstfm.papers.knowstfm.resources import panel_sources
from knowstfm.papers.knowstfm.table_graphs import llm_direct_graph

RESOURCES = Path(__file__).parents[2] / "resources"
SHEET = Sheet("toy", "A toy.", {"size": "how big", "kind": "which"}, "risk", categorical=["kind"])
ARFF = b"""@relation toy
@attribute V1 numeric
@attribute V2 {'a b',c}
@attribute Class {-1,2}
@data
1.5,'a b',-1
?,c,2
3,?,2
"""
BIF = """network toy {
}
variable rain {
  type discrete [ 2 ] { yes, no };
}
variable wet {
  type discrete [ 2 ] { True, False };
}
variable slip {
  type discrete [ 2 ] { yes, no };
}
probability ( rain ) {
  table 0.3, 0.7;
}
probability ( wet | rain ) {
  (yes) 0.9, 0.1;
  (no) 0.2, 0.8;
}
probability ( slip | wet ) {
  (True) 1.0, 0.0;
  (False) 0.0, 1.0;
}
"""


def test_the_sheets_hold_the_papers_data_sets():
    panels = panel_sources()
    assert len(panels) == 42
    assert panels["Renal_GSE6344_U133B"].url.endswith("/Renal/GSE6344_U133B/Renal_GSE6344_U133B.csv")
    sheets = [read_sheet(path) for path in sorted((RESOURCES / "datasets").iterdir(), key=lambda p: p.name.lower())]
    tables = [sheet for sheet in sheets if "network" not in sheet.source]
    assert [len(sheet.columns) for sheet in tables] == [25, 17, 34, 8, 9, 23, 13, 13, 19, 41, 22, 27, 10]  # Table 10
    for sheet in tables:
        assert set(sheet.categorical) <= set(sheet.columns) and sheet.target not in sheet.columns
        graph = llm_direct_graph(sheet, RESOURCES / "llm_graphs" / "model-labelled" / f"{sheet.name}.yaml")
        assert graph.size() > 0 and "model-labelled" in graph.graph["model"]


@pytest.fixture
def openml(serve, monkeypatch):
    def answer(request):
        if request.path == "/features/1":
            kinds = {"V1": "numeric", "V2": "nominal", "Class": "nominal"}
            flags = {"is_target": "false", "is_ignore": "false", "is_row_identifier": "false"}
            features = [
                {"index": str(i), "name": name, "data_type": kind, "number_of_missing_values": "1"} | flags
                for i, (name, kind) in enumerate(kinds.items())
            ]
            return {"data_features": {"feature": features}}
        if request.path == "/qualities/1":
            return {"data_qualities": {"quality": [{"name": "NumberOfInstances", "value": "3"}]}}
        if request.path == "/data/1":
            facts = {"id": "1", "name": "toy", "version": "1", "status": "active", "format": "ARFF", "description": ""}
            file = {"url": f"{server.url}/toy.arff", "md5_checksum": hashlib.md5(ARFF).hexdigest()}
            return {"data_set_description": facts | file}
        return server.arff

    server = serve(answer)
    server.arff = ARFF
    for constant, path in (("INFO", "data"), ("FEATURES", "features"), ("QUALITIES", "qualities")):
        monkeypatch.setattr(f"sklearn.datasets._openml._DATA_{constant}", f"{server.url}/{path}/{{}}")
    return server


def test_an_openml_table_is_named_and_prepared(openml, tmp_path):
    sheet = replace(SHEET, source={"openml": 1, "numbered": True}, labels={"-1": "safe", "2": "risky"})
    fetch_table(sheet, tmp_path / "toy.csv")
    expected = {"label": ["safe", "risky", "risky"], "size": [1.5, np.nan, 3], "kind": ["a b", "c", np.nan]}
    pd.testing.assert_frame_equal(prepare_table(sheet, tmp_path / "toy.csv").iloc[:, 1:], pd.DataFrame(expected))
    assert len(prepare_table(replace(sheet, complete_rows_only=True), tmp_path / "toy.csv")) == 1


@pytest.mark.filterwarnings("ignore:Invalid cache")
def test_a_cut_off_openml_table_is_not_saved(openml, tmp_path):
    openml.arff = ARFF[:-6]
    with pytest.raises(ServiceError, match="md5"):
        fetch_table(replace(SHEET, source={"openml": 1}), tmp_path / "toy.csv")
    assert not (tmp_path / "toy.csv").exists()


def test_a_large_uci_table_is_subsampled_by_class(serve, tmp_path):
    rows = "".join(f"{row},{row % 10 == 0},NaNN,{row}\n" for row in range(3000))
    sheet = replace(SHEET, source={"url": serve(lambda _: f"\ufeffID,risk,kind,size\n{rows}".encode()).url})
    fetch_table(sheet, tmp_path / "toy.csv")
    table = prepare_table(sheet, tmp_path / "toy.csv")
    assert list(table) == ["sample", "label", "size", "kind"]
    assert Counter(table["label"]) == {"False": 900, "True": 100} and table["kind"].isna().all()
    pd.testing.assert_frame_equal(table, prepare_table(sheet, tmp_path / "toy.csv"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("size,risk\n1,a\n", r"lacks.*'kind'"),
        ("size,kind,risk\nbig,a,b\n", "'size'.*'big'"),
        ("size,kind,risk\n1,a,\n", "no label"),
    ],
)
def test_a_wrong_table_is_refused(tmp_path, text, cause):
    (tmp_path / "toy.csv").write_text(text)
    with pytest.raises(ValueError, match=cause):
        prepare_table(SHEET, tmp_path / "toy.csv")


def test_stroke_says_where_to_get_it(tmp_path):
    with pytest.raises(FileNotFoundError, match="kaggle"):
        fetch_table(read_sheet(RESOURCES / "datasets" / "stroke.yaml"), tmp_path / "stroke.csv")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_network_is_sampled_from_its_tables(tmp_path):
    path = tmp_path / "toy.bif.gz"
    path.write_bytes(gzip.compress(BIF.encode()))
    sheet = Sheet("toy", "", {"rain": "", "wet": ""}, "slip", rows=2000)
    table, arcs = sample_network(sheet, path)
    assert (list(arcs), list(arcs.edges)) == (["rain", "wet"], [("rain", "wet")])
    assert (table["wet"] == "True").groupby(table["rain"]).mean().to_dict() == pytest.approx(
        {"yes": 0.9, "no": 0.2}, abs=0.04
    )
    assert ((table["wet"] == "True") == (table["label"] == "yes")).all()
    pd.testing.assert_frame_equal(table, sample_network(sheet, path)[0])


def test_the_simulated_signal_lies_in_the_graphs_pathways(tmp_path):
    plan = Simulation(samples=600)
    write_simulated_graph(tmp_path / "kg.csv", plan)
    panel = simulate_panel(1, plan).set_index("sample")
    genes = panel.drop(columns="label")
    informative = genes.columns[genes.corrwith(panel["label"] == "class-1").abs() > 0.17]
    pathways = load_graph(tmp_path / "kg.csv").relations(informative).groups["pathway"]
    assert pathways.sum(axis=0).tolist() == [plan.pathway_size] * plan.planted
