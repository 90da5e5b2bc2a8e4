"""A device's identity."""

import json
from dataclasses import replace

import pytest
from wgslbench.kernel import Capabilities
from wgslbench.store.devices import DeviceInfo

from tests.runtimes.exports import CARD
from tests.support import BASELINE, ROOT


def test_a_device_of_format_1_keeps_its_folder_and_label():
    [path] = (ROOT / "tests/workflow/released/0.1.0/artifacts/devices").iterdir()
    device = DeviceInfo.load(path)
    assert device.folder == path.stem
    assert device.label.endswith(f", wgpu {json.loads(path.read_text())['wgpu']}]")


def test_survives_its_file(tmp_path):
    CARD.save(tmp_path / "device.json")
    assert DeviceInfo.load(tmp_path / "device.json") == CARD


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"version": 2, "capabilities": {}}'])
def test_a_damaged_file_is_no_device(tmp_path, text):
    (tmp_path / "device.json").write_text(text)
    assert DeviceInfo.load(tmp_path / "device.json") is None


def test_the_runtime_and_its_version_tell_devices_apart():
    devices = [CARD, replace(CARD, runtime="dawn"), replace(CARD, runtime_version="0.34.0")]
    assert len({device.key for device in devices}) == len({device.label for device in devices}) == 3


def test_restrictions_add_up_to_webgpus_defaults():
    device = CARD.without({"limits"}).without(BASELINE - {"limits"})
    assert (device.capabilities, device.restrictions) == (Capabilities(), "f16+limits+subgroups")
    assert CARD.without(()) == CARD
