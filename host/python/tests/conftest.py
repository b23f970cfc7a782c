import pytest

import toolcell


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TOOLCELL_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.fixture
def box(home):
    return toolcell.Host().sandbox(files={"a.txt": "hello\n"})
