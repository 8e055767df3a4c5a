import pytest


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    """No test sees the checkout's outputs, or the user's cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KNOWSTFM_CACHE", str(tmp_path / "cache"))
