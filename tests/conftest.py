import os
import shutil
from pathlib import Path

import pytest

from tests.support import painted, waiting

LONGEST_WAIT_SECONDS = 24 * 60 * 60
SHARED_DATA = Path(__file__).parents[2] / "shared/data"
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# Files are tested side by side, and torch's threads stall if they share a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """Models stay in the user's cache, and everything else goes to a temporary one."""
    from huggingface_hub import constants

    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_CACHE", constants.HF_HUB_CACHE)
        patch.setenv("HF_HOME", str(home))
        patch.setenv("HF_DATASETS_CACHE", str(home / "datasets"))
        yield


@pytest.fixture(scope="session", autouse=True)
def usable_hub_timeout():
    """The Hub client's transport overflows on a timeout above 24 days, which some environments set to mean none."""
    from huggingface_hub import constants

    seconds = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT_SECONDS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", seconds)
        patch.setenv("HF_HUB_ETAG_TIMEOUT", str(seconds))
        yield


@pytest.fixture
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("The real recordings are not here.")
    return SHARED_DATA


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """Written by lerobot itself. Do not change it."""
    return painted.record_with_lerobot(tmp_path_factory.mktemp("recorded") / "towels")


@pytest.fixture
def v3(recorded, tmp_path):
    return shutil.copytree(recorded, tmp_path / "towels")


@pytest.fixture
def v2(tmp_path):
    return painted.write_v2(tmp_path / "towels")


@pytest.fixture
def waits(tmp_path, monkeypatch):
    """A painted v2.1 dataset whose episodes wait as waiting.PLAN says, in front of a still scene."""
    monkeypatch.setattr(painted, "motion", waiting.waiting_motion)
    root = painted.write_v2(tmp_path / "waits", waiting.LENGTHS)
    waiting.film_again(root, lambda episode, length: [painted.paint(episode, 0)] * length)
    return root


@pytest.fixture(scope="session")
def tiny_vjepa(tmp_path_factory):
    import torch
    from transformers import VJEPA2Config, VJEPA2Model

    torch.manual_seed(0)
    predictor = {"pred_hidden_size": 24, "pred_num_attention_heads": 2, "pred_num_hidden_layers": 1}
    config = VJEPA2Config(crop_size=32, hidden_size=64, num_attention_heads=2, num_hidden_layers=2, **predictor)
    model, folder = VJEPA2Model(config), tmp_path_factory.mktemp("models") / "tiny"
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def hands(tmp_path_factory):
    """A generated robot and humans, taken through index, mine and mix. No human drills. Do not change it."""
    import lerobot_sieve
    from lerobot_sieve.demo.hands import crowd, write_hand_robot, write_humans

    folder = tmp_path_factory.mktemp("hands")
    (folder / "robot").mkdir()
    write_hand_robot(folder / "robot", ["wipe", "pour", "pull", "drill"] * 2)
    write_humans(folder / "humans", crowd(["wipe", "pour", "pull"], 3))
    lerobot_sieve.index(folder / "humans", folder / "pool")
    lerobot_sieve.mine(folder / "robot", folder / "pool", folder / "mined", rerank=True)
    lerobot_sieve.mix(folder / "robot", folder / "mined", folder / "mix", chunk_size=10)
    return folder


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and gives its exit status and all that it printed."""
    from lerobot_sieve.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("There is no Chromium on the PATH.")
    # As root, the AV1 encoder leaves its caller at real-time priority. Two drivers that inherit it starve the browser.
    if hasattr(os, "sched_setscheduler"):
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
    with sync_playwright() as playwright:
        # An emulated GPU only costs time.
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def opened(browser):
    context, problems = browser.new_context(offline=True), []

    def open_page(path):
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or problems.append(request)
        )
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert not problems
