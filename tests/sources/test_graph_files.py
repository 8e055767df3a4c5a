import gzip
import zipfile

import networkx as nx
import pandas as pd
import pytest
from knowstfm.data.genes import GeneNames
from knowstfm.graphs import sources
from knowstfm.graphs.sources import load_graph

COLUMNS = ["TP53", "MDM2", "ATM", "NA", "KRAS"]
LINKS = {"TP53-MDM2", "MDM2-ATM", "ATM-NA"}
PLAIN = "TP53,MDM2\nMDM2,ATM\nATM,NA\n"
FILES = {
    "bare.csv": PLAIN,
    "header.csv": "source,target\n" + PLAIN,
    "own-header.csv": "left,right\n" + PLAIN,
    "excel.csv": "\ufeffMy network;\r\n;\r\nFrom;To\r\n" + PLAIN.replace(",", " ; ").replace("\n", "\r\n;\r\n"),
    "spaces.txt": "# a comment\n" + PLAIN.replace(",", "   "),
    "lower.tsv.gz": PLAIN.lower().replace(",", "\t"),
    "mixed-case.csv": "TP53,Mdm2\nMDM2,ATM\natm,NA\n",
    "long.csv": "gene,term\nTP53,a\nMDM2,a\nMDM2,b\nATM,b\nATM,c\nNA,c\nKRAS,\n",
    "pandas.csv": ",a,b\n0,TP53,MDM2\n1,MDM2,ATM\n2,ATM,NA\n",
    "r.txt": '"from" "to"\n"1" "TP53" "MDM2"\n"2" "MDM2" "ATM"\n"3" "ATM" "NA"\n',
    "networkx.edgelist": PLAIN.replace(",", " ").replace("\n", " {'weight': 1, 'kind': 'x'}\n"),
    "weights.csv": "weight;target;source\n0,1;TP53;MDM2\n-2;MDM2;ATM\n1;ATM;NA\n0;KRAS;ATM\n",
    "triples.tsv": PLAIN.replace(",", "\tbinds\t"),
    "kinds.csv": PLAIN.replace("\n", ",binds\n"),
    "cytoscape.sif": "TP53 pp MDM2\nATM pp MDM2 NA\nKRAS\n",
    "string.tsv": "#node1\tnode2\tcombined_score\nTP53\tMDM2\t0.9\nMDM2\tATM\t0.4\nATM\tNA\t1\nKRAS\tATM\t0.2\n",
    "string.txt": "protein1 protein2 combined_score\nTP53 MDM2 900\nMDM2 ATM 400\nATM NA 999\nKRAS ATM 150\n",
    "sets.gmt": "a\tKRAS\tTP53\tMDM2\t\t\r\n\r\nb\tsome words\tMDM2\tATM\r\nc\t\tATM\tNA\r\nd\tna\tKRAS\r\n",
    "enrichr.txt": "a\t\tTP53,1.0\tMDM2,1.0\nb\t\tMDM2,1.0\tATM,1.0\nc\t\tATM,1.0\tNA,1.0\n",
}
HEADER = "relation,display_relation,x_index,x_id,x_type,x_name,x_source,y_index,y_id,y_type,y_name,y_source\n"


def links(index, columns=COLUMNS):
    projected = index.project(columns)
    assert projected.max() <= 1 and (projected != projected.T).nnz == 0
    return {f"{columns[a]}-{columns[b]}" for a, b in zip(*projected.nonzero(), strict=True) if a <= b}


def write(path, text):
    path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
    return path


@pytest.mark.parametrize("name", FILES)
def test_files_as_users_save_them_give_one_graph(tmp_path, name):
    assert links(load_graph(write(tmp_path / name, FILES[name]))) == LINKS


def test_workbooks_and_graphml(tmp_path):
    edges = [line.split(",") for line in PLAIN.split()]
    pd.DataFrame(edges, columns=["Gene A", "Gene B"]).to_excel(tmp_path / "edges.xlsx")
    nx.write_graphml(nx.Graph(edges), tmp_path / "edges.graphml")
    assert links(load_graph(tmp_path / "edges.xlsx")) == links(load_graph(tmp_path / "edges.graphml")) == LINKS


def test_a_first_edge_that_looks_like_a_header_is_kept(tmp_path):
    index = load_graph(write(tmp_path / "edges.csv", "gene1,gene2\ngene3,gene4\n"))
    assert links(index, ["gene1", "gene2", "gene3", "gene4"]) == {"gene1-gene2", "gene3-gene4"}


def test_string_ids_take_their_names_from_the_info_file(tmp_path):
    text = "protein1 protein2 combined_score\n9606.ENSP1 9606.ENSP2 950\n9606.ENSP2 9606.ENSP3 500\n"
    path = write(tmp_path / "9606.protein.links.v12.0.txt.gz", text)
    with pytest.raises(ValueError, match=r"9606\.protein\.info"):
        load_graph(path)
    info = "#string_protein_id\tpreferred_name\n9606.ENSP1\tTP53\n9606.ENSP2\tMDM2\n9606.ENSP3\tATM\n"
    write(tmp_path / "9606.protein.info.v12.0.txt.gz", info)
    assert links(load_graph(path)) == {"TP53-MDM2", "MDM2-ATM"}
    assert links(load_graph(path, min_score=0.7), ["ENSP1", "MDM2", "ATM"]) == {"ENSP1-MDM2"}


def primekg_rows(relation, a, b):
    return f"{relation},shown,0,{a},0,{b}\n{relation},shown,0,{b},0,{a}\n"


def test_primekg_keys_nodes_on_type_source_and_id(tmp_path, genes):
    def gene(number, name):
        return f"{number},gene/protein,{name},NCBI"

    tp53, mdm2, erbb2 = gene(7157, "TP53"), gene(4193, "MDM2"), gene(2064, "ERBB2")
    rows = [
        ("protein_protein", gene(4540, "ND5"), tp53),
        ("protein_protein", gene(4540, "MT-ND5"), tp53),
        ("pathway_protein", gene(4540, "MT-ND5"), "R-1,pathway,respiration,REACTOME"),
        ("pathway_protein", gene(113201, "CASC4"), "R-1,pathway,respiration,REACTOME"),
        ("disease_protein", mdm2, '4540,disease,"sarcoma, rare",MONDO'),
        ("disease_protein", erbb2, '4540,disease,"sarcoma, rare",MONDO'),
        ("disease_protein", tp53, "4540,disease,ND5,MONDO_grouped"),
        ("phenotype_protein", tp53, "1,effect/phenotype,fever,HPO"),
        ("phenotype_protein", mdm2, "1,effect/phenotype,fever,HPO"),
    ]
    path = write(tmp_path / "kg.csv", HEADER + "".join(primekg_rows(*row) for row in rows))
    assert len(load_graph(path)) == 5
    assert links(load_graph(path), ["ND5", "TP53", "MDM2", "2064", "CASC4"]) == {"ND5-TP53", "MDM2-2064", "ND5-CASC4"}
    renamed = links(load_graph(path, genes), ["MT-ND5", "TP53", "MDM2", "HER2", "GOLM2"])
    assert renamed == {"MT-ND5-TP53", "MDM2-HER2", "MT-ND5-GOLM2"}

    with pytest.raises(ValueError, match="Cannot read the graph"):
        load_graph(write(path, path.read_text()[:-40]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row holds two names"),
        ("TP53\nMDM2\n", "no row holds two names"),
        ("source,target\n", "holds no links"),
        ("<!DOCTYPE html><html>403 Forbidden</html>", "web page"),
        (",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n", "adjacency matrix"),
        ("node1,node2,combined_score\nA,B,high\n", "row 2 has the score 'high'"),
    ],
)
def test_other_files_are_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        load_graph(write(tmp_path / "graph.csv", text))


def test_a_large_file_is_parsed_once_until_it_changes(tmp_path, monkeypatch):
    parsed, read_graph = [], sources.read_graph
    monkeypatch.setattr(sources, "read_graph", lambda *arguments: parsed.append(1) or read_graph(*arguments))
    path = write(tmp_path / "edges.csv", PLAIN * 10_000)

    def in_a_new_process():
        sources._load_cached.cache_clear()
        return links(load_graph(path))

    assert (in_a_new_process(), in_a_new_process(), len(parsed)) == (LINKS, LINKS, 1)
    (cached,) = (tmp_path / "cache" / "graphs").iterdir()
    cached.write_bytes(b"damaged")
    assert (in_a_new_process(), len(parsed)) == (LINKS, 2)
    write(path, PLAIN * 10_000 + "NA,KRAS\n")
    assert links(load_graph(path)) == LINKS | {"NA-KRAS"}
    assert len(list(cached.parent.iterdir())) == 1


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_archives_and_parquet(tmp_path, encoding):
    text = "# Réseau\nsource,target,weight\n" + PLAIN.replace("\n", ",n/a\n")
    (tmp_path / "edges.csv").write_bytes(text.encode(encoding))
    (tmp_path / "unnamed").write_bytes(gzip.compress(text.encode(encoding)))
    with zipfile.ZipFile(tmp_path / "graph.zip", "w") as archive:
        archive.writestr("folder/sets.gmt", FILES["sets.gmt"].encode(encoding))
    pd.read_csv(
        tmp_path / "edges.csv", encoding=encoding, comment="#", na_values=["n/a"], keep_default_na=False
    ).to_parquet(tmp_path / "edges.parquet")
    for name in ("edges.csv", "unnamed", "graph.zip", "edges.parquet"):
        assert links(load_graph(tmp_path / name)) == LINKS


def test_numbered_nodes_go_by_their_names_and_are_never_entrez_ids(tmp_path):
    genes = GeneNames({"70": ("ATM",), "71": ("KRAS",), "72": ("NA",), "73": ("TP53",)})
    graph = nx.Graph([(70, 71), (72, 73)])
    nx.write_graphml(graph, tmp_path / "unnamed.graphml")
    nx.set_node_attributes(graph, {70: "TP53", 71: "MDM2", 72: "ATM", 73: "NA"}, "shared name")
    nx.write_graphml(graph, tmp_path / "cytoscape.graphml")
    assert links(load_graph(tmp_path / "cytoscape.graphml", genes)) == {"TP53-MDM2", "ATM-NA"}
    assert not links(load_graph(tmp_path / "unnamed.graphml", genes))
    assert not links(load_graph(write(tmp_path / "edges.csv", PLAIN), genes), ["70", "71", "72", "73"])


def test_a_human_graph_serves_mouse_genes_by_symbol_and_never_by_alias(tmp_path):
    genes = GeneNames({"CLTC": ("CLTC",), "HC": ("CLTC",), "1213": ("CLTC",), "ATM": ("ATM",), "MDM2": ("MDM2",)})
    mouse = ["Hc", "Cltc", "Atm", "Mdm2"]
    assert links(load_graph(write(tmp_path / "human.csv", "1213,ATM\nATM,MDM2\n"), genes), mouse) == {
        "Cltc-Atm",
        "Atm-Mdm2",
    }
    assert links(load_graph(write(tmp_path / "mouse.csv", "Hc,Atm\nCltc,Mdm2\n"), genes), mouse) == {
        "Hc-Atm",
        "Cltc-Mdm2",
    }
