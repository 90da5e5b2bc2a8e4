import pytest
from wgslbench.gpu.device import open_device
from wgslbench.store.devices import RUNTIMES

from tests.support import require


@pytest.fixture(params=RUNTIMES)
def device(request):
    if request.param == "browser":
        require("chromium")
    return open_device(runtime=request.param)
