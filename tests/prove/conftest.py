import pytest


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder to make a project in, which is the present one."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
