from contextlib import closing

import pytest

from smartbed_core.bus.redis import RedisBus


@pytest.fixture
def on_redis(redis_server):
    with closing(RedisBus(redis_server.url)) as bus:
        yield bus
