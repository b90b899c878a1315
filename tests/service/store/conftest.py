from contextlib import closing

import pytest

from tests.service.care.scenes import Scene


@pytest.fixture
def scene(request, tmp_path):
    url = f"sqlite:///{tmp_path / 'ward.db'}"
    if getattr(request, "param", None) == "postgresql":
        url = request.getfixturevalue("postgres").new_database()
    with closing(Scene(url, "abc", stale_after="40s")) as scene:
        yield scene
