import os

import pytest

import weir


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Gives each test an empty folder, and no flags."""
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("FLAGS_")]:
        monkeypatch.delenv(name)
    yield
    weir.set_flags(dict.fromkeys(weir.get_flags()))
