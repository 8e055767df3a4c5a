"""Files as tools and papers write them. In each, ESR1 and GATA3 go one way, and FOXC1 and KRT5 the other."""

import datetime
import gzip

import numpy as np
import pytest
from knowstfm.evidence.sources import load_evidence
from openpyxl import Workbook

SIGNS, STATISTICS = [1, 1, -1, -1, 0], [6, 4, -5, -3, 0]
DESEQ2 = """"","baseMean","log2FoldChange","lfcSE","stat","pvalue","padj"
"ACTB",0,NA,NA,NA,NA,NA
"ESR1",910.5,3,0.5,6,1.97e-09,1e-07
"GATA3",500.2,2,0.5,4,6.33e-05,0.001
"FOXC1",320.1,-2.5,0.5,-5,5.73e-07,1e-05
"KRT5",88.8,-1.5,0.5,-3,0.0027,NA
"""
ROWS = [("ESR1", 3, 1.97e-09), ("GATA3", 2, 6.33e-05), ("FOXC1", -2.5, 5.73e-07), ("KRT5", -1.5, 0.0027)]


def table(header, line):
    return "\n".join([header, *(line.format(g=g, fc=fc, p=p, t=2 * fc, f=4 * fc**2) for g, fc, p in ROWS)]) + "\n"


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


TOOLS = {
    "write.csv": DESEQ2,
    "write.table": DESEQ2.removeprefix('"",').replace(",", " "),
    "write.table with tabs": DESEQ2.removeprefix('"",').replace(",", "\t").replace('"', ""),
    "write.csv2": DESEQ2.replace(",", ";").replace(".", ","),
    "Galaxy": DESEQ2.split("\n", 1)[1].replace(",", "\t"),
    "lfcShrink": table(",baseMean,log2FoldChange,lfcSE,pvalue,padj", "{g},90.5,{fc},0.5,{p},{p}"),
    "likelihood ratio": table(",baseMean,log2FoldChange,lfcSE,stat,pvalue", "{g},90.5,{fc},0.5,{f},{p}"),
    "edgeR": table("logFC\tlogCPM\tF\tPValue\tFDR", "{g}\t{fc}\t5.5\t{f}\t{p}\t0.01"),
    "limma": table('"","logFC","AveExpr","t","P.Value","adj.P.Val","B"', '"{g}",{fc},7.1,{t},{p},0.01,-1.5'),
    "GEO2R": table(
        "ID\tadj.P.Val\tP.Value\tt\tB\tlogFC\tGene.symbol\tGene.title", "x{f}_at\t1\t{p}\t{t}\t2\t{fc}\t{g}\ta b"
    ),
    "Seurat": table(",p_val,avg_log2FC,pct.1,pct.2,p_val_adj", "{g},{p},{fc},0.9,0.2,1"),
    "Scanpy": table("names,scores,logfoldchanges,pvals,pvals_adj", "{g},{t},{fc},{p},{p}"),
    "rnk": table("# made by GSEA", "{g}\t{t}"),
    "rnk with titles": table("#Name\tmetric", "{g}\t{t}"),
    "titles and footnotes": table("Table S1\n\nGene,log2(FC),P", "{g},{fc},{p}") + "\nFC, fold change.\n",
}


@pytest.mark.parametrize("text", TOOLS.values(), ids=TOOLS)
def test_a_tools_table_gives_its_test_statistic(read, write, text):
    assert read(write(text)) == ("learnt", STATISTICS)


@pytest.mark.parametrize("names", [("ENSG00000091831.3", "ENSG00000186081.1"), ("probe_1", "probe_2"), ("HR", "T")])
def test_a_gene_is_not_taken_for_a_title(read, write, names):
    assert read(write(",logFC,t\n{},1,2\n{},-2,-3\n".format(*names)), names) == ("learnt", [2, -3])
    assert read(write("{}\t2\n{}\t-3\n".format(*names)), names) == ("learnt", [2, -3])
    assert read(write("\n".join(names)), names) == ("unsigned", [1, 1])


def test_a_compressed_table(read, tmp_path):
    (tmp_path / "results.csv.gz").write_bytes(gzip.compress(DESEQ2.encode()))
    assert read(tmp_path / "results.csv.gz") == ("learnt", STATISTICS)


@pytest.mark.parametrize("header", ["baseMean,log2FoldChange,lfcSE", "baseMean,log2FoldChange,other"])
@pytest.mark.parametrize("effect", [None, "log2foldchange"])
def test_a_barely_expressed_gene_does_not_dominate(read, write, header, effect):
    _, effects = read(write(f"gene,{header}\nESR1,900,2,0.3\nKRT5,0.4,-9,6.5\nFOXC1,300,-1.5,0.3\n"), effect=effect)
    assert np.argsort(np.abs(effects))[-2:].tolist() == [2, 0]


def test_probes_of_one_gene_and_of_several(read, write):
    lines = ["ID\tt\tGene.symbol", "1_at\t6\tESR1", "2_at\t0\tESR1", "3_at\t-4\tKRT5///KRT6A", "4_at\t9\tKRT6B///ESR1"]
    path = write("\n".join([*lines, "5_at\t8\t"]))
    assert read(path) == ("learnt", [6, 0, 0, -4, 0])
    assert read(path, ["5_at", "3_at"]) == ("learnt", [8, -4])


def test_an_f_table_has_no_direction_even_if_one_is_stated(read, write):
    path = write(table("ID\tadj.P.Val\tP.Value\tF\tGene.symbol", "{f}_at\t0.1\t{p}\t{f}\t{g}"))
    assert read(path, higher_in="tumour") == ("unsigned", np.abs(STATISTICS).tolist())


LISTS = {
    "words": "ESR1\tup\nGATA3\tUp\nFOXC1\tdown\nKRT5\tDOWN\n",
    "with titles": "Gene,Regulation\nESR1,up-regulated\nGATA3,Upregulated\nFOXC1,down-regulated\nKRT5,down-regulated\n",
    "spaces": "ESR1 up\nGATA3 up\nFOXC1 down\nKRT5 down\n",
    "signs": "ESR1,+\nGATA3,+\nFOXC1,-\nKRT5,-\n",
    "leading signs": "+ESR1\n+GATA3\n-FOXC1\n-KRT5\n",
    "ones": "gene,direction\nESR1,1\nGATA3,+1\nFOXC1,-1\nKRT5,-1\n",
    "headings": "Upregulated genes\nESR1\nGATA3\n\nDownregulated genes\nFOXC1\nKRT5\n",
    "side by side": "Up\tDown\nESR1\tFOXC1\nGATA3\tKRT5\nMYB\t\n",
    "gene sets": "SMITH_2020_UP\tna\tESR1\tGATA3\nSMITH_2020_DN\t\tFOXC1\tKRT5\tKRT14\n",
}


@pytest.mark.parametrize("text", LISTS.values(), ids=LISTS)
def test_a_list_with_directions(read, write, text):
    assert read(write(text)) == ("learnt", SIGNS)
    assert read(write(text), higher_in="Normal") == ("stated", [-sign for sign in SIGNS])


@pytest.mark.parametrize(
    "text", ["ESR1\nKRT5\n", "gene\nESR1\nKRT5", "ESR1, KRT5, MYB", "ESR1 KRT5", "# From Smith, 2020\nesr1\n krt5 \n"]
)
def test_a_plain_list(read, write, text):
    assert read(write(text)) == ("unsigned", [1, 0, 0, 1, 0])
    assert read(write(text), higher_in="tumour") == ("stated", [1, 0, 0, 1, 0])


def test_a_list_of_features_whose_names_have_spaces(read, write):
    assert read(write("mean radius\nworst area\n"), ["Worst_area", "area", "mean radius"]) == ("unsigned", [1, 0, 1])


SAYING = {
    "a column's title": table("gene,log2FC (Tumor vs. Normal)", "{g},{fc}"),
    "one side": table("gene,logFC tumour vs healthy", "{g},{fc}"),
    "a ratio": table("gene,log2(tumour/normal)", "{g},{fc}"),
    "a caption": "log2 fold change (MLE): condition tumour vs normal\n" + DESEQ2,
    "a footnote": table("gene,logFC,P", "{g},{fc},{p}") + "Positive values are higher in tumour than in normal.\n",
    "classes": "ESR1,tumour\nGATA3,tumour\nFOXC1,normal\nKRT5,normal\n",
    "columns of classes": "tumour,normal\nESR1,FOXC1\nGATA3,KRT5\n",
    "gene sets": "X_NORMAL_VS_TUMOUR_DN\tna\tESR1\tGATA3\nX_NORMAL_VS_TUMOUR_UP\tna\tFOXC1\tKRT5\n",
    "markers": "p_val,avg_log2FC,cluster,gene\n"
    "0,2,tumour,ESR1\n1e-9,1,tumour,GATA3\n1e-8,1,normal,FOXC1\n1e-5,1,normal,KRT5",
    "genes.tsv of 0.1": "gene\timportance\tstability\tselected\tdirection\tdifference\teffect_size\n"
    "ESR1\t0.4\t1\t1\thigher in tumour\t2.5\t1.5\nGATA3\t0.3\t1\t1\thigher in tumour\t1.5\t1.2\n"
    "FOXC1\t0.2\t0.8\t1\thigher in normal\t2.1\t1.4\nKRT5\t0.1\t0.5\t1\thigher in normal\t0.5\t0.4\n"
    "ACTB\t0\t0\t1\t\t0\t\n",
}


@pytest.mark.parametrize("text", SAYING.values(), ids=SAYING)
def test_the_file_says_the_direction(write, text):
    findings = load_evidence(write(text), hgnc="none").findings(
        ["ESR1", "GATA3", "FOXC1", "KRT5", "ACTB"], ["normal", "tumour"]
    )
    assert np.sign(sum(each.effects for each in findings) @ [-1, 1]).tolist() == SIGNS


@pytest.mark.parametrize("title", ["logFC (non-tumour vs stroma)", "logFC between normal and tumour", "logFC"])
def test_a_title_that_leaves_the_direction_open(read, write, title):
    assert read(write(table(f"gene,{title}", "{g},{fc}"), "normal_vs_tumour.csv"))[0] == "learnt"


@pytest.mark.parametrize("folds", [(8, 4, 0.125, 0.25), (8, 4, "−8", "–4*"), (3, 2, -3, -2), (3.0, "2,0", "(3)", -2.0)])
def test_fold_changes_of_a_supplement(read, tmp_path, folds):
    title = "Fold change" if folds[0] == 8 else "Fold change (log2)"
    rows = [["Table S2. Genes that differ"], [], ["No.", "Gene symbol", "Description", title]]
    rows += [[n, gene, "a protein", fold] for n, ((gene, _, _), fold) in enumerate(zip(ROWS, folds, strict=True), 1)]
    path = workbook(
        tmp_path / "s.xlsx", Legend=[["These tables list the genes."]], S2=[*rows, [], ["* Confirmed by PCR"]]
    )
    assert read(path) == ("learnt", [3, 2, -3, -2, 0])


def test_sheets_of_up_and_down_genes_are_one_result(read, tmp_path):
    up, down = [["Gene", "FC"], ["ESR1", 8], ["GATA3", 4]], [["Gene", "FC"], ["FOXC1", 8], ["KRT5", 4]]
    assert read(workbook(tmp_path / "s.xlsx", Up=up, Down=down)) == ("learnt", [3, 2, -3, -2, 0])
    beside = [["Upregulated", None, "Downregulated"], *(left + right for left, right in zip(up, down, strict=True))]
    assert read(workbook(tmp_path / "s.xlsx", S1=beside)) == ("learnt", [3, 2, -3, -2, 0])


def test_of_several_comparisons_the_one_about_the_classes_is_used(read, tmp_path):
    ours, other = [["Gene", "logFC"], ["ESR1", 2], ["KRT5", -1]], [["Gene", "logFC"], ["ACTB", 2], ["ESR1", -1]]
    path = workbook(tmp_path / "s.xlsx", **{"old vs young": other, "normal vs tumour": ours})
    assert read(path) == ("stated", [-4, 0, 0, 2, 0])
    assert read(path, sheet="old vs young") == ("learnt", [-1, 0, 0, 0, 2])
    wide = [[None, "old vs young", None, "tumour vs normal"], ["Gene", "logFC", "P", "logFC", "P"]]
    wide += [[gene, -1.5, 0.5, fold, p] for gene, fold, p in ROWS]
    assert read(workbook(tmp_path / "s.xlsx", S1=wide)) == ("stated", pytest.approx(2 * np.array(STATISTICS), abs=0.02))


def test_hazard_ratios_rise_with_the_risk(read, tmp_path):
    rows = [["Gene", "HR (95% CI)", "P"], ["ESR1", "0.5 (0.3–0.8)", "2.7 × 10-3"], ["KRT5", "1.9 (1.1-3.0)", "<0.0455"]]
    path = workbook(tmp_path / "s.xlsx", Cox=rows)
    assert read(path, classes=None) == ("stated", [-3, 0, 0, 2, 0])
    assert read(path, classes=["high", "low"])[0] == "learnt"


def test_genes_that_excel_made_dates(read, tmp_path):
    rows = [["Gene", "t"], [datetime.date(2021, 9, 2), 3.5], [44448, -2.5], ["5-Mar", 1.5], ["ESR1", 4], ["MYB", 1]]
    path = workbook(tmp_path / "s.xlsx", S1=rows)
    assert read(path, ["SEPT2", "SEPTIN9", "MARCH5"]) == ("learnt", [3.5, -2.5, 1.5])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "names no genes"),
        ("MYB\nMYC\n", {}, "No gene of evidence.txt is among the cohort's: it names 'MYB'"),
        ("gene,logFC\nESR1,0\nMYB,2\n", {}, "all zero"),
        (DESEQ2, {"effect": "logFC"}, "--evidence-effect.*'log2FoldChange'"),
        (DESEQ2, {"higher_in": "cancer"}, "--evidence-higher-in.*'normal', 'tumour'"),
        (DESEQ2, {"higher_in": ["tumour", "auto"]}, "2 values for 1 files"),
        (DESEQ2, {"sheet": "S1"}, "no worksheet"),
        ("gene,S1,S2,S3\nESR1,5.5,6.5,7.5\nKRT5,2.5,3.5,1.5\n", {}, "neither statistics nor all among"),
        ("gene,tumour,healthy\nESR1,5.5,6.5\nKRT5,2.5,3.5\n", {}, "neither statistics nor all among"),
        ("ESR1,5.5,-1.5\nKRT5,2.5,3.5\n", {}, "have no titles"),
        ("ESR1,1e-9\nKRT5,0.004\n", {}, "look like p-values"),
        ("gene,direction\nESR1,up\nKRT5,runter\n", {}, "Write up or down"),
        ("gene,logFC\nESR1,big\nKRT5,small\n", {}, "where numbers belong"),
        ("gene\tlogFC\nESR1\t1,234\nKRT5\t-2,345\n", {}, "--evidence-decimal"),
        ("".join(f"SET_{n}_UP\tna\tESR1\tKRT5\n" for n in range(30)), {}, "--evidence-sheet"),
        ("gene\teffect_in_a\tcohort\nESR1\t1.5\tknowstfm-9-ab\n", {}, "Upgrade knowstfm"),
    ],
)
def test_what_cannot_be_used_is_refused(read, write, text, options, message):
    with pytest.raises(ValueError, match=message):
        read(write(text), **options)
