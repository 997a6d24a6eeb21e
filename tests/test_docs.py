"""The manual works as it is written. tests/support/pages.py explains the marks that its pages carry."""

import os
import re
import runpy
import shutil
import socket
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from unittest.mock import Mock, patch

import huggingface_hub
import pytest
from huggingface_hub import constants

import lerobot_sieve
from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.main import main
from lerobot_sieve.encoders.settings import VJEPA
from tests.support import manual_data, painted
from tests.support.hub import Hub, Repo
from tests.support.pages import CHECKOUT, PAGES, REASONS, anchors_of, blocks_of, inline_code_of, links_of, page_name
from tests.support.training import TINY_ACT

SENTENCE_MODEL = "models--sentence-transformers--all-MiniLM-L6-v2"
OUR_COMMANDS = ("demo", "select", "index", "mine", "mix", "push", "verify")  # The flags of `train` are lerobot's.
LEROBOT_FLAGS = ("--dataset.", "--job.", "--policy.", "--trackio.", "--resume")

each_page = pytest.mark.parametrize("page", PAGES, ids=page_name)


class EveryCommitAlike(Repo):
    """Answers for whichever commit the package has pinned."""

    def resolve(self, revision):
        self.commits.setdefault(revision, self.commits[self.branches["main"]])
        return revision


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, recorded):
    folder = tmp_path_factory.mktemp("inputs")
    manual_data.write_inputs(folder, recorded)
    return folder


@pytest.fixture(scope="module")
def results(tmp_path_factory, inputs):
    """Making these also downloads the sentence model, while the real Hub is still in reach."""
    folder = tmp_path_factory.mktemp("results")
    manual_data.write_results(folder, inputs)
    return folder


@pytest.fixture(scope="module")
def server():
    hub = Hub()
    yield hub
    hub.server.shutdown()


@pytest.fixture
def reader(server, inputs, results, tiny_vjepa, tmp_path, monkeypatch):
    """Work in a folder of the reader's data, logged in to a Hub on loopback whose V-JEPA 2 is tiny."""
    server.reset()
    server.add("me/towels", painted.snapshot(inputs / "towels"), tag="v3.0")
    video_model = EveryCommitAlike(private=False)
    video_model.commit("main", painted.snapshot(tiny_vjepa))
    server.repos[VJEPA] = video_model

    # The tiny model goes by the real one's name, so neither it nor its features may reach any other cache.
    hub_cache = tmp_path / "home/hub"
    hub_cache.mkdir(parents=True)
    (hub_cache / SENTENCE_MODEL).symlink_to(Path(constants.HF_HUB_CACHE, SENTENCE_MODEL))
    monkeypatch.setenv("HF_HOME", str(hub_cache.parent))
    monkeypatch.setenv("HF_HUB_CACHE", str(hub_cache))
    monkeypatch.delenv("HF_LEROBOT_HOME", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(hub_cache))

    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("HF_TOKEN", "writer")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", True)
    download_url = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", download_url)
    monkeypatch.setattr(huggingface_hub.hf_api.api, "endpoint", server.url)

    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))


@each_page
def test_every_block_runs_in_page_order(page, reader, results):
    python_names = {}
    for block in blocks_of(page):
        if block.reason_not_run or block.language == "text":
            continue
        print(f"\nRunning {block.place}")
        for name in block.made_earlier:
            shutil.copytree(results / name, name)
        if block.file_name:
            Path(block.file_name).write_text(block.code, encoding="utf-8")
        elif block.language == "python":
            exec(compile(block.code, block.place, "exec"), python_names)
        else:
            assert block.language == "sh", f"{block.place} is not sh, python, text or a marked file"
            for words in block.commands():
                run_command(words)


def run_command(words):
    match words:
        case ["lerobot-sieve", "train", *flags]:
            assert main(["train", *flags, *TINY_ACT]) == 0
        case ["lerobot-sieve", *arguments]:
            assert main(arguments) == 0
        case ["lerobot-train", *_]:
            with patch.object(sys, "argv", [*words, *TINY_ACT]):
                import_module("lerobot.scripts.lerobot_train").main()
        case ["torchrun", *arguments]:
            run_torchrun([*arguments, *TINY_ACT])
        case ["python", script, *arguments]:
            run_script(script, arguments)
        case _:
            pytest.fail(f"Cannot run {words}. Teach run_command, or mark the block `<!-- not run: REASON -->`.")


def run_script(script, arguments):
    with patch.object(sys, "argv", [script, *arguments]):
        runpy.run_path(str(CHECKOUT / script), run_name="__main__")


def run_torchrun(arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        free_port = probe.getsockname()[1]
    launcher = [sys.executable, "-m", "torch.distributed.run", "--master_addr=127.0.0.1", f"--master_port={free_port}"]
    subprocess.run([*launcher, *arguments], check=True, env=os.environ | {"PYTHONPATH": str(CHECKOUT)})


@each_page
def test_a_block_that_is_not_run_says_why_and_still_parses(page):
    for block in blocks_of(page):
        if block.reason_not_run:
            assert block.reason_not_run in REASONS, block.place
            assert block.language == "sh", block.place
            for words in block.commands():
                parse_command(words)


def parse_command(words):
    match words:
        case [variable, *rest] if re.match(r"[A-Z_]+=", variable):
            parse_command(rest)
        case ["./run", "--group", _, *rest] | ["./run", *rest]:
            parse_command(rest)
        case ["lerobot-sieve", command, *flags]:
            parse(import_module(f"lerobot_sieve.cli.{command}").Flags, command, flags)
        case ["lerobot-record", *flags]:
            record_config = import_module("lerobot.scripts.lerobot_record").RecordConfig
            import_module("draccus").parse(record_config, args=flags)
        case ["python", "hub_scripts/curate_on_jobs.py" as script, *arguments]:
            with patch.multiple(huggingface_hub, run_uv_job=Mock(), get_token=Mock()):
                run_script(script, arguments)
        case ["python", "-m", module, *arguments]:
            check_benchmark(module, arguments)
        case ["--script", script, *_]:
            assert (CHECKOUT / script).is_file()
        case _:
            assert words[0] in ("pip", "hf", "pytest", ".ci/run"), f"Teach parse_command to check {words}."


def check_benchmark(module, arguments):
    """A benchmark may need packages that the tests lack, so its flags are looked for in its text."""
    stem = CHECKOUT / module.replace(".", "/")
    path = stem / "__main__.py" if stem.is_dir() else stem.with_suffix(".py")
    source = path.read_text(encoding="utf-8")
    for flag in flags_in(" ".join(arguments)):
        assert f'"{flag}"' in source, f"{module} has no {flag}"


def flags_in(text):
    return re.findall(r"--[a-z][\w.]*", text)


@each_page
def test_every_relative_link_and_anchor_resolves(page):
    for link in links_of(page):
        if link.startswith("https://"):
            continue
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors_of(target), link


def test_every_flag_in_the_prose_exists(capsys):
    for command in OUR_COMMANDS:
        with pytest.raises(SystemExit):
            main([command, "--help"])
    known = set(flags_in(capsys.readouterr().out))
    for script in (CHECKOUT / "hub_scripts").glob("*.py"):
        known.update(re.findall(r'add_argument\(\s*"(--\w+)', script.read_text(encoding="utf-8")))
    for page in PAGES:
        if page.name == "benchmarks.md":  # Its flags are those of the benchmarks.
            continue
        for flag in flags_in(" ".join(inline_code_of(page))):
            assert flag in known or flag.startswith(LEROBOT_FLAGS), f"{page_name(page)} names {flag}"


def test_the_readme_leads_to_every_page():
    readme, *docs = PAGES
    linked = {CHECKOUT / link.partition("#")[0] for link in links_of(readme)}
    assert set(docs) <= linked


def test_the_python_reference_has_every_public_name():
    documented = " ".join(inline_code_of(CHECKOUT / "docs/python.md"))
    for name in [*lerobot_sieve.__all__, *import_module("lerobot_sieve.training").__all__]:
        assert re.search(rf"\b{name}\b", documented), name


def test_the_architecture_names_every_package_and_only_files_that_exist():
    package = CHECKOUT / "lerobot_sieve"
    named = inline_code_of(CHECKOUT / "docs/architecture.md")
    for marker in package.glob("*/__init__.py"):
        assert f"{marker.parent.name}/" in named
    for path in named:
        if path.endswith((".py", "/")):
            assert (package / path).exists() or (CHECKOUT / path).exists(), path
