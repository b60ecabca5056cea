import pytest

from imugi.support.context import Context


@pytest.fixture(autouse=True)
def own_context():
    with Context():
        yield
