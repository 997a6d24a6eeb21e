"""Every training command that `mix` prints runs, on a tiny model, and does what it says."""

import shlex
import sys
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from safetensors.torch import load_file

from tests.support.training import TINY_ACT_OF_ANY_CHUNK

SMOLVLM = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
BRIEFLY = ["--policy.device=cpu", "--trackio.enable=false", "--steps=1", "--batch_size=2", "--num_workers=0"]


@pytest.fixture(scope="module")
def tiny_vlm(tmp_path_factory):
    """The real tokenizer and architecture, with few and narrow layers."""
    from transformers import AutoConfig, AutoProcessor, SmolVLMForConditionalGeneration

    config = AutoConfig.from_pretrained(SMOLVLM)
    small = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config.vision_config.update(small)
    config.text_config.update(small | {"num_key_value_heads": 2, "head_dim": 8})
    folder = tmp_path_factory.mktemp("vlm")
    SmolVLMForConditionalGeneration(config).save_pretrained(folder)
    AutoProcessor.from_pretrained(SMOLVLM).save_pretrained(folder)
    return folder


def test_each_command_that_mix_prints(hands, tiny_vlm, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, printed = cli("mix", f"--root={hands / 'robot'}", f"--mined={hands / 'mined'}", "--new_root=mix")
    assert status == 0, printed
    co_training, pretraining, fine_tuning = [
        shlex.split(line) for line in printed.splitlines() if line.startswith("  lerobot")
    ]

    status, printed = cli(*co_training[1:], *TINY_ACT_OF_ANY_CHUNK)
    assert status == 0 and "Human frames get" in printed and "shorter than" not in printed

    tiny = [f"--policy.vlm_model_name={tiny_vlm}", "--policy.num_vlm_layers=2", "--policy.expert_width_multiplier=1"]
    for command in (pretraining, [*fine_tuning, "--output_dir=fine-tuned"]):
        with patch.object(sys, "argv", [*command, *tiny, *BRIEFLY]):
            import_module("lerobot.scripts.lerobot_train").main()
    [(name, pretrained)] = [
        one for one in load_file(tiny_vlm / "model.safetensors").items() if "patch_embedding.w" in one[0]
    ]
    trained = load_file(Path("fine-tuned/checkpoints/last/pretrained_model/model.safetensors"))
    [frozen] = [weights for key, weights in trained.items() if key.endswith(name)]
    assert torch.equal(frozen.bfloat16(), pretrained.bfloat16())


def test_a_mix_is_not_sent_to_a_job_that_would_ignore_its_weights(hands, cli):
    from lerobot.scripts import lerobot_train

    flags = ["--dataset.repo_id=local/data", "--policy.type=act", "--job.target=a10g-small"]
    with patch.object(lerobot_train, "submit_to_hf") as submit:
        status, printed = cli("train", *flags, f"--dataset.root={hands / 'mix'}")
        assert status == 1 and "ignores a mix's weights" in printed and not submit.called
        assert cli("train", *flags, f"--dataset.root={hands / 'robot'}")[0] == 0 and submit.called


def test_training_beside_another_lerobot_is_refused(cli, monkeypatch):
    monkeypatch.setattr("lerobot_sieve.cli.train.version", lambda package: "0.6.1")
    status, printed = cli("train", "--policy.type=act")
    assert status == 1 and "needs lerobot 0.7.x, not 0.6.1" in printed
