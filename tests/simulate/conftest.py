import pytest

from imugi.support.context import Context


@pytest.fixture(params=[32, 64])
def xlen(request):
    """Whatever the test declares is its own."""
    with Context():
        yield request.param
