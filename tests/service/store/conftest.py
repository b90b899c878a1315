from contextlib import closing

import pytest

from tests.service.care.scenes import Scene


@pytest.fixture
def scene(tmp_path):
    with closing(Scene(f"sqlite:///{tmp_path / 'ward.db'}", "abc", stale_after="40s")) as scene:
        yield scene
