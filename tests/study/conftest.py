import pandas as pd
import pytest
from knowstfm.data.simulated import Simulation, simulate_panel, write_simulated_graph

SIMULATION = Simulation(samples=40, genes=60, pathways=6, pathway_size=8, planted=2, effect=3)


@pytest.fixture
def panel():
    """A simulated panel by sample id, which is also written as matrix.tsv, clinical.csv and kg.csv."""
    table = simulate_panel(0, SIMULATION).set_index("sample")
    table = table.astype(dict.fromkeys(table.columns.drop("label"), float)).round(4)
    table.drop(columns="label").T.to_csv("matrix.tsv", sep="\t")
    sheet = pd.DataFrame({"response": table["label"]})
    sheet["patient"] = sheet["response"] + (sheet.groupby("response").cumcount() // 2).astype(str)
    sheet[::-1].to_csv("clinical.csv")
    write_simulated_graph("kg.csv", SIMULATION)
    return table
