import io

import pandas as pd
import pytest
from knowstfm.data.example import example_files, write_example
from knowstfm.data.species import are_simulated


@pytest.fixture(scope="module")
def files():
    return example_files()


def table(files, name):
    return pd.read_csv(io.StringIO(files[name]), sep="\t" if name.endswith(".tsv") else ",", index_col=0)


def test_the_cohorts_share_genes_but_no_patient_and_say_that_they_are_simulated(files):
    counts, array = table(files, "counts.tsv"), table(files, "array.tsv")
    assert set(array.index) < set(counts.index) and not set(array.columns) & set(counts.columns)
    assert all(sample.startswith("simulated-") for sample in [*counts.columns, *array.columns])
    assert are_simulated(array.index) and not are_simulated(["SIM1", "SIM2"])


def test_the_earlier_study_finds_the_pathways_that_are_named_for_the_response(files):
    sets = [line.split("\t") for line in files["pathways.gmt"].splitlines()]
    planted = {gene for name, _, *genes in sets if "RESPONSE" in name for gene in genes}
    assert table(files, "earlier_study.csv").index[:20].isin(planted).mean() > 0.9


def test_a_second_call_restores_what_is_missing_and_leaves_other_files(tmp_path, files):
    (tmp_path / "notes.txt").write_text("mine")
    write_example(tmp_path)
    (tmp_path / "array.tsv").unlink()
    write_example(tmp_path)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files | {"notes.txt": "mine"}


@pytest.mark.parametrize("make", [lambda path: path.write_text("mine"), lambda path: path.symlink_to("unmounted")])
def test_nothing_is_written_beside_a_users_file_of_the_same_name(tmp_path, make):
    make(tmp_path / "clinical.csv")
    before = (tmp_path / "clinical.csv").lstat()
    with pytest.raises(ValueError, match=r"clinical\.csv"):
        write_example(tmp_path)
    after = (tmp_path / "clinical.csv").lstat()
    assert [path.name for path in tmp_path.iterdir()] == ["clinical.csv"]
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "counts").write_text("mine")
    with pytest.raises(ValueError, match="is a file"):
        write_example(tmp_path / "counts")
