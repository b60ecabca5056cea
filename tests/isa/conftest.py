import pytest

from imugi.support.context import Context


@pytest.fixture
def own_context():
    with Context():
        yield
