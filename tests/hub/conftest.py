"""These tests run the real client and the real LeRobotDataset against a Hub on loopback."""

import pytest
from huggingface_hub import constants

from lerobot_sieve.hub import filling
from tests.support import painted
from tests.support.hub_client import hub, server  # noqa: F401


@pytest.fixture
def xet(hub, monkeypatch):  # noqa: F811
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)


@pytest.fixture
def in_steps(monkeypatch):
    """A small dataset goes the way of a large one."""
    monkeypatch.setattr(filling, "SMALL_COMMIT", 2)
    monkeypatch.setattr(filling, "LARGEST_COMMIT", 4)


@pytest.fixture
def source(hub, recorded):  # noqa: F811
    return hub.add("me/towels", painted.snapshot(recorded) | {"README.md": b"---\nlicense: mit\n---\nTowels."}, "v3.0")
