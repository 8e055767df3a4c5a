import gzip
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from knowstfm.data.genes import GeneNames, merge_genes
from knowstfm.data.locations import annotation_url
from knowstfm.data.prepared import read_dataset, write_dataset
from knowstfm.data.probes import read_probes
from knowstfm.papers.knowstfm.datasets import prepare_panel

ANNOTATION = """^Annotation
!platform_table_begin
ID\tGene title\tGene symbol\tUniGene symbol
1_at\t5" end\tHER2\tX
2_at\tx\tERBB2\tX
3_at\tx\tTP53///MDM2\tX
4_at\t\t\tX
5_at\tx\tTP53\tX
!platform_table_end
"""


@pytest.mark.parametrize("name", ["ERBB2", " erbb2", "HER2", "NGL", "2064", 2064, "HGNC:3430", "ENSG00000141736.13"])
def test_every_name_of_a_gene_resolves(genes, name):
    assert genes.resolve(name) == "ERBB2"


def test_approved_beats_previous_beats_alias_and_ties_are_not_guessed(genes):
    assert [genes.resolve(name) for name in ("TP53", "NEU", "SHARED", "GONE", "")] == ["TP53", "NEU1", None, None, None]
    assert genes.candidates("SHARED") == ("MDM2", "MT-ND5")


@pytest.mark.parametrize("name", ["2-Sep", "02-sep", "Sep-02", "2. Sep", "2-Sep-2021", datetime(2021, 9, 2)])
def test_spreadsheet_dates_need_no_table(name):
    assert GeneNames().resolve(name) == "SEPTIN2"


def test_ambiguous_dates_are_flagged_and_never_merged(genes):
    merged, report = merge_genes(
        pd.DataFrame([[1, 2, 3, 4, 5]], columns=["2-Sep", "7-Mar", "1-Mar", "1-Mar", "2-Mar"]), genes
    )
    assert merged.iloc[0].to_dict() == {"SEPTIN2": 1, "MARCHF7": 2, "2-Mar": 5}
    assert report.renamed == {"2-Sep": "SEPTIN2", "7-Mar": "MARCHF7"}
    assert report.ambiguous["1-Mar"] == ("MARCHF1", "MTARC1")
    assert report.dropped == ["1-Mar", "1-Mar"]
    assert genes.candidates(datetime(2002, 9, 1)) == ("SEPTIN1", "SEPTIN2")


def test_duplicates_are_averaged_within_each_sample(genes):
    names = ["TP53", "HER2", "TP53", "ERBB2", "novel", "TP53 /// MDM2"]
    table = pd.DataFrame([[1, 2, 3, np.nan, 5, 6], [np.nan, 4, np.nan, 8, 0, 6]], columns=names)
    merged, report = merge_genes(table, genes)
    np.testing.assert_array_equal(merged, [[2, 2, 5], [np.nan, 6, 0]])
    assert report.merged == {"TP53": ["TP53", "TP53"], "ERBB2": ["HER2", "ERBB2"]}
    assert (list(merged), report.unknown, report.dropped) == (["TP53", "ERBB2", "novel"], ["novel"], ["TP53 /// MDM2"])
    pd.testing.assert_frame_equal(merge_genes(table[1:], genes)[0], merged[1:])


def test_a_cumida_file_becomes_a_panel_of_approved_symbols(genes, tmp_path):
    (tmp_path / "GPL1.annot.gz").write_bytes(gzip.compress(ANNOTATION.encode()))
    probes, path = read_probes(tmp_path / "GPL1.annot.gz"), tmp_path / "panel.csv"
    text = "samples,type,1_at,2_at,3_at,4_at,AFFX-1,5_at\n007,normal,1,3,9,9,9,5\n008,NA,2,6,9,9,9,7\n"
    path.write_text(text)
    write_dataset(prepare_panel(path, genes, probes)[0], tmp_path / "panel.parquet")
    features, labels = read_dataset(tmp_path / "panel.parquet")
    assert features.to_dict("list") == {"ERBB2": [2, 4], "TP53": [5, 7]}
    assert labels.to_dict() == {"007": "normal", "008": "NA"}

    with pytest.raises(ValueError, match="own platform"):
        prepare_panel(path, genes, {"other_at": "TP53"})
    path.write_text(text[:-6])
    with pytest.raises(ValueError, match="middle of the sample 008"):
        prepare_panel(path, genes, probes)


def test_geo_files_platforms_by_thousands():
    folders = [annotation_url(name).split("/")[5] for name in ("GPL96", "GPL570", "GPL8300", "GPL10553")]
    assert folders == ["GPLnnn", "GPLnnn", "GPL8nnn", "GPL10nnn"]
