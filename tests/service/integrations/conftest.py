import pytest

from tests.service.integrations.site import Site
from tests.support.webhooks import Webhook


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


@pytest.fixture
def site_on_each_database(tmp_path, database_url):
    with Site(tmp_path, database_url) as site:
        yield site


@pytest.fixture
def hook():
    with Webhook() as hook:
        yield hook
