import pytest

from tests.own_op import OwnOp


@pytest.fixture
def own(tmp_path):
    return OwnOp(tmp_path / "workspace")
