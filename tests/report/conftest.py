import pytest

from tests.report.builds import Builds
from tests.report.chromium import open_page


@pytest.fixture(scope="session")
def page(tmp_path_factory):
    with open_page(tmp_path_factory.mktemp("chromium")) as opened:
        yield opened


@pytest.fixture
def builds(tmp_path):
    return Builds(tmp_path)
