import pytest

from tests.support.public_sources import Sources


@pytest.fixture
def sources(tmp_path, monkeypatch):
    made = Sources(tmp_path)
    for name, value in made.env.items():
        monkeypatch.setenv(name, value)
    return made
