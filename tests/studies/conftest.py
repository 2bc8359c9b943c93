from dataclasses import replace

import pytest

from molnf.studies import sources


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    """An empty $MOLNF_DATA and cache. Files need no hash, and any download fails before it reaches a socket."""
    folder = tmp_path / "data"
    folder.mkdir()
    monkeypatch.setenv("MOLNF_DATA", str(folder))
    monkeypatch.setenv("MOLNF_CACHE", str(tmp_path / "cache"))
    for name, source in sources.SOURCES.items():
        monkeypatch.setitem(sources.SOURCES, name, replace(source, url=f"nowhere:///{name}", sha256=None))
    return folder
