"""Fixtures that point the real client at a Hub on loopback."""

import time

import huggingface_hub
import pytest
from huggingface_hub import constants

from tests.support.hub import Hub


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    hub = Hub()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_XET_CACHE", str(tmp_path_factory.mktemp("xet")))
        yield hub
    hub.server.shutdown()


@pytest.fixture
def hub(server, monkeypatch, tmp_path):
    server.reset()
    variables = {"HF_ENDPOINT": server.url, "HF_TOKEN": "writer", "HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1"}
    for name, value in (variables | {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HOME": str(tmp_path / "home")}).items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("HF_LEROBOT_HOME", raising=False)
    point_client_at(monkeypatch, server.url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    server.waits = []
    monkeypatch.setattr(time, "sleep", server.waits.append)
    return server


def point_client_at(monkeypatch, url):
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", url)
