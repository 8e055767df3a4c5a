import pytest
from knowstfm.papers.knowstfm.availability import revision
from knowstfm.pipeline.digest import _parse, digest_sources


@pytest.fixture
def digest(tmp_path):
    """The digest of a script after some files of its library are rewritten."""
    library = tmp_path / "lib"
    (library / "deep").mkdir(parents=True)
    script = tmp_path / "script.py"
    script.write_text("from lib.first import run\n")
    files = {"first": "def run():\n    from lib.deep import second\n", "deep/second": "RATE = 1\n", "unused": "X = 1\n"}

    def after(changes, **options):
        for name, text in (files | changes).items():
            (library / f"{name}.py").write_text(text)
        _parse.cache_clear()
        return digest_sources(script, library, **options)

    return after


def test_an_edit_behind_a_lazy_import_counts(digest):
    assert digest({"deep/second": "RATE = 2\n"}) != digest({})


def test_prose_and_unrelated_modules_do_not(digest):
    assert digest({"deep/second": '"""Why."""\n\nRATE = 1  # a comment\n', "unused": "X = 2\n"}) == digest({})


def test_the_wording_of_an_error_and_annotations_do_not_but_its_condition_does(digest):
    guard = "def check(x{}):\n    if x > {}:\n        raise ValueError(f'{{x}} {}')\n"
    first = digest({"deep/second": guard.format("", 1, "is large")})
    assert digest({"deep/second": guard.format(": int", 1, "is too large")}) == first
    assert digest({"deep/second": guard.format("", 2, "is large")}) != first


def test_modules_can_be_left_out_and_added(digest):
    assert digest({"deep/second": "RATE = 2\n"}, without=("lib.deep",)) == digest({}, without=("lib.deep",))
    assert digest({"unused": "X = 2\n"}, also=("lib.unused",)) != digest({}, also=("lib.unused",))


def test_a_cache_files_revision_follows_a_users_edits_but_not_the_jobs_own(tmp_path):
    cache, copy, stamp = (tmp_path / name for name in ("cache", "copy", "stamp"))

    def run_job(adds):
        planned = revision(cache, copy, stamp)
        with cache.open("a") as file:
            file.write(adds)
        copy.write_text(cache.read_text())
        stamp.write_text(planned)
        return planned

    first = run_job("qids")
    assert revision(cache, copy, stamp) == first
    cache.write_text("corrected qids")
    second = run_job(" and their edges")
    assert revision(cache, copy, stamp) == second != first
