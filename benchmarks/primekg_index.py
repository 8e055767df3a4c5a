"""Memory and time to index a synthetic file of PrimeKG's size, and to project it. Needs 1 GB of temporary disk."""

import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from knowstfm.graphs.controls import density
from knowstfm.graphs.sources import read_graph

HEADER = "relation,display_relation,x_index,x_id,x_type,x_name,x_source,y_index,y_id,y_type,y_name,y_source\n"
GENES, ROWS, BYTES = 27_671, 8_100_498, 981_751_236
# relation: its rows in PrimeKG, and the type and number of the nodes at its other end
RELATIONS = {
    "protein_protein": (642_150, "gene/protein", GENES),
    "disease_protein": (160_822, "disease", 5_000),
    "pathway_protein": (85_292, "pathway", 2_000),
}


def write_synthetic(path: Path) -> None:
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        file.write(HEADER)
        for relation, (rows, kind, nodes) in RELATIONS.items():
            ends = (rng.random((rows // 2, 2)) ** 2 * [GENES, nodes]).astype(int)  # low numbers are hubs
            for a, b in ends.tolist():
                x, y = f"{a},{a},gene/protein,N{a},NCBI", f"{b},{b},{kind},N{b},NCBI"
                file.write(f"{relation},-,{x},{y}\n{relation},-,{y},{x}\n")
        others = ROWS - sum(rows for rows, _, _ in RELATIONS.values())
        row = "drug_drug,-,1,DB1,drug,a,DrugBank,2,DB2,drug,b,".ljust((BYTES - file.tell()) // others, "x") + "\n"
        file.writelines([row * 1000] * (others // 1000))


def main() -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder) / "kg.csv"
        write_synthetic(path)
        start = time.process_time()
        index = read_graph(path)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"{path.stat().st_size / 1e6:.0f} MB: {time.process_time() - start:.1f} CPU s, peak {peak:.2f} GB")
    for count in (100, 3000):
        start = time.process_time()
        graph = index.project([f"N{gene}" for gene in range(count)])
        print(f"the {count} largest hubs: {time.process_time() - start:.3f} CPU s, density {density(graph):.2f}")


if __name__ == "__main__":
    main()
