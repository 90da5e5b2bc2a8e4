import pytest
from wgslbench.gpu.device import open_device


@pytest.fixture(params=["wgpu"])
def device(request):
    return open_device(runtime=request.param)
