import pytest

from tests.service.api.ward import Ward


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    """One ward for a module's tests, which keep to beds and names of their own."""
    with Ward(tmp_path_factory.mktemp("ward")) as ward:
        yield ward
