import json
import shutil
import socket
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.policies import make_policy_config
from lerobot.policies.factory import get_policy_class
from safetensors.torch import load_file

import lerobot_sieve
from lerobot_sieve.demo.hands import CAMERA, ROBOT_FPS
from lerobot_sieve.training import MixDataset, WeightedSampler, masked_flow_matching_loss, robot_action
from lerobot_sieve.training.lerobot_dataset import LeRobotMix
from lerobot_sieve.training.lerobot_trainer import MixTraining
from tests.support import painted
from tests.support.training import TINY_ACT

CHUNK = 4
STATE = "observation.state"


def reader(root, chunk=CHUNK, **options):
    return LeRobotDataset(
        "local/mix", root=root, delta_timestamps={"action": [n / ROBOT_FPS for n in range(chunk)]}, **options
    )


def training_on(root, policy_type, chunk=CHUNK):
    training = MixTraining()
    training.mix = LeRobotMix(reader(root, chunk), joined=policy_type != "diffusion")
    training.policy_type = policy_type
    return training


@pytest.fixture
def shrunk(monkeypatch):
    """The real classes' configurations, made small."""
    from lerobot.policies.pi0 import modeling_pi0
    from lerobot.policies.pi05 import modeling_pi05
    from lerobot.policies.smolvla import smolvlm_with_expert
    from transformers import SmolVLMConfig

    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    text = vision | {
        "model_type": "llama",
        "num_hidden_layers": 2,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "vocab_size": 64,
        "pad_token_id": 0,
    }
    smol = SmolVLMConfig(vision_config=vision | {"image_size": 64, "patch_size": 16}, text_config=text, pad_token_id=0)
    tokenizer = SimpleNamespace(fake_image_token_id=1, global_image_token_id=2)
    monkeypatch.setattr(smolvlm_with_expert.AutoConfig, "from_pretrained", lambda *_, **__: smol)
    monkeypatch.setattr(
        smolvlm_with_expert.AutoProcessor, "from_pretrained", lambda *_, **__: SimpleNamespace(tokenizer=tokenizer)
    )
    for module in (modeling_pi0, modeling_pi05):
        network = module.PaliGemmaForConditionalGenerationWithPiGemma

        def small_network(config, network=network):
            config.vision_config.update(vision | {"projection_dim": 16})
            return network(config=config)

        gemma = module.GemmaConfig(width=16, depth=1, mlp_dim=16, num_heads=8, num_kv_heads=1, head_dim=4)
        monkeypatch.setattr(module, "get_gemma_config", lambda _, gemma=gemma: gemma)
        monkeypatch.setattr(module, "PaliGemmaForConditionalGenerationWithPiGemma", small_network)
    options = {
        "act": {"dim_model": 32, "dim_feedforward": 32, "n_encoder_layers": 1, "pretrained_backbone_weights": None},
        "smolvla": {"num_vlm_layers": 2, "resize_imgs_with_padding": (64, 64), "expert_width_multiplier": 1.0},
        "pi0": {"image_resolution": (28, 28)},
        "pi05": {"image_resolution": (28, 28)},
    }
    return lambda kind, **more: make_policy_config(
        kind, device="cpu", chunk_size=CHUNK, n_action_steps=CHUNK, **options[kind], **more
    )


def batch_of_both_kinds(mix):
    is_human = mix._rows.is_human
    rows = [np.flatnonzero(is_human)[0], np.flatnonzero(~is_human)[0], len(mix) - 2]
    batch = torch.utils.data.default_collate([mix[int(row)] for row in rows])
    tokens = {
        "observation.language.tokens": torch.ones(3, 5, dtype=torch.long),
        "observation.language.attention_mask": torch.ones(3, 5, dtype=torch.bool),
    }
    return batch | tokens


def loss_and_gradients(policy, batch):
    torch.manual_seed(0)
    policy.zero_grad()
    loss, _ = policy.train()(batch)
    loss.backward()
    return loss.detach(), {name: p.grad.clone() for name, p in policy.named_parameters() if p.grad is not None}


@pytest.mark.parametrize("kind", ["act", "smolvla", "pi0", "pi05"])
def test_placeholders_change_neither_loss_nor_gradients(hands, shrunk, kind):
    training = training_on(hands / "mix", kind)
    policy = training.make_policy(shrunk(kind), ds_meta=training.mix.meta)
    batch = batch_of_both_kinds(training.mix)
    loss, gradients = loss_and_gradients(policy, batch)
    batch["action"][0, :, 42:] = 1e6
    batch[STATE][0, 48:] = float("nan")
    other_loss, other_gradients = loss_and_gradients(policy, batch)
    assert loss == other_loss and all(torch.equal(gradients[name], other_gradients[name]) for name in gradients)
    batch["action"][1, :, 42:] += 1
    assert loss_and_gradients(policy, batch)[0] != loss

    head = "model.action_head.weight" if kind == "act" else "model.action_out_proj.weight"
    human_only = loss_and_gradients(policy, {key: values[:1] for key, values in batch.items()})[1][head]
    assert human_only[:42].any() and not human_only[42:].any()


def test_the_masks_hold_under_mixed_precision(hands, shrunk):
    """accelerate wraps a policy's `forward`, and would rebind it to the policy if it were a method."""
    training = training_on(hands / "mix", "act")
    policy = training.make_policy(shrunk("act"), ds_meta=training.mix.meta)
    batch = batch_of_both_kinds(training.mix)
    AcceleratorState._reset_state(reset_partial_state=True)  # It is global, and other tests train in fp32.
    try:
        policy = Accelerator(cpu=True, mixed_precision="bf16").prepare(policy)
    finally:
        AcceleratorState._reset_state(reset_partial_state=True)
    loss, _ = loss_and_gradients(policy, batch)
    batch["action"][0, :, 42:] = 1e6
    assert loss_and_gradients(policy, batch)[0] == loss


def test_the_flow_loss_is_the_mean_over_real_values(hands, shrunk):
    training = training_on(hands / "mix", "smolvla")
    policy = training.make_policy(shrunk("smolvla"), ds_meta=training.mix.meta)
    batch = batch_of_both_kinds(training.mix)
    seen = []
    noise = torch.randn(3, CHUNK, 46)
    policy.model.action_out_proj.register_forward_hook(lambda _, __, output: seen.append(output))
    loss, _ = policy(batch, noise=noise)
    mask = batch["sieve.action_mask"][:, None] & ~batch["action_is_pad"][..., None]
    assert loss.item() == pytest.approx(
        masked_flow_matching_loss(seen[0], noise - batch["action"], mask).item(), rel=1e-5
    )


@pytest.mark.parametrize("kind", ["smolvla", "pi0", "pi05"])
def test_a_32_wide_checkpoint_is_widened_and_keeps_every_weight(hands, shrunk, tmp_path, kind):
    features = {
        "input_features": {
            CAMERA: PolicyFeature(FeatureType.VISUAL, (3, 96, 128)),
            STATE: PolicyFeature(FeatureType.STATE, (6,)),
        },
        "output_features": {"action": PolicyFeature(FeatureType.ACTION, (6,))},
    }
    narrow = get_policy_class(kind)(shrunk(kind, **features))
    narrow.save_pretrained(tmp_path / "narrow")
    training = training_on(hands / "mix", kind)
    wide = training.make_policy(
        shrunk(kind, pretrained_path=tmp_path / "narrow", **features), ds_meta=training.mix.meta
    )
    assert (wide.config.max_action_dim, wide.config.max_state_dim) == (46, 52)
    for name, old in narrow.state_dict().items():
        new = wide.state_dict()[name]
        assert torch.equal(new[tuple(map(slice, old.shape))], old) and new.count_nonzero() == old.count_nonzero(), name
    assert loss_and_gradients(wide, batch_of_both_kinds(training.mix))[0].isfinite()
    wide.save_pretrained(tmp_path / "wide")
    again = get_policy_class(f"sieve_{kind}").from_pretrained(tmp_path / "wide")
    assert torch.equal(again.model.action_out_proj.weight, wide.model.action_out_proj.weight)

    # It shows lerobot the robot's widths, and still acts as it was trained to.
    batch, noise = batch_of_both_kinds(training.mix), torch.randn(3, CHUNK, 46)
    expected = wide.eval().predict_action_chunk(dict(batch), noise=noise.clone())
    assert torch.equal(again.predict_action_chunk(dict(batch), noise=noise.clone()), expected)
    assert torch.equal(again.select_action(dict(batch), noise=noise.clone()), expected[:, 0])
    assert again.config.action_feature.shape == again.config.robot_state_feature.shape == (4,)


def test_both_layouts_are_presented_alike(hands, tmp_path):
    joined = lerobot_sieve.mix(
        hands / "robot", hands / "mined", tmp_path / "joined", layout="joined", chunk_size=10
    ).folder
    stored = reader(joined)
    presented = [MixDataset(reader(root)) for root in (hands / "mix", joined)]
    for row in (*range(0, len(stored), 37), len(stored) - 2):
        for key, mask in (("action", "sieve.action_mask"), (STATE, "sieve.state_mask")):
            first = presented[0][row]
            second = presented[1][row]
            real = stored[row][mask]
            assert torch.equal(first[key], second[key]) and torch.equal(first[mask], real)
            assert torch.equal(first[key][..., real], stored[row][key][..., real])
    assert torch.equal(robot_action(first["action"][0]), stored[row]["sieve.robot_action"])
    assert presented[0].stats("action")["std"] == pytest.approx(stored.meta.stats["action"]["std"])


@pytest.mark.parametrize("chunk", [CHUNK, 25, 100])
def test_the_human_share_of_draws_holds_for_the_policys_own_chunk(hands, chunk):
    training = training_on(hands / "mix", "act", chunk)
    training.mix.recipe["settings"]["max_repeats"] = 1000
    sampler = training.make_sampler(shuffle=True, seed=0)
    drawn = np.array([row for _ in range(10) for row in sampler])
    is_human = training.mix._rows.is_human[drawn]
    assert is_human.mean() == pytest.approx(0.5, abs=0.01)
    assert training.mix._rows.frames_left[drawn[is_human]].min() == (chunk if chunk < 100 else 10)


def test_few_human_frames_are_not_repeated_without_end_or_without_a_word(hands, capsys):
    training = training_on(hands / "mix", "act", 30)
    training.mix.recipe["settings"]["human_share"] = 0.9
    sampler = training.make_sampler(shuffle=True, seed=0)
    counts = np.bincount([row for _ in range(200) for row in sampler], minlength=len(training.mix))
    is_human = training.mix.is_human
    assert counts[is_human].max() / counts[~is_human].mean() == pytest.approx(4, rel=0.05)
    share = counts[is_human].sum() / counts.sum()
    assert f"get {share:.0%} of the draws, not 90%, so that none is drawn more than 4 times" in capsys.readouterr().err


def test_the_frames_that_a_policy_drops_are_never_drawn(hands):
    training = training_on(hands / "mix", "diffusion")
    sampler = training.make_sampler(shuffle=True, seed=0, drop_n_first_frames=2, drop_n_last_frames=7)
    drawn = np.array([row for _ in range(10) for row in sampler])
    rows = training.mix._rows
    for of_one_kind in (drawn[rows.is_human[drawn]], drawn[~rows.is_human[drawn]]):
        assert rows.frames_left[of_one_kind].min() == 8
        assert (rows.episode_lengths - rows.frames_left)[of_one_kind].min() == 2


@pytest.mark.parametrize("kind", ["smolvla", "pi0", "pi05"])
def test_the_filler_of_other_cameras_changes_no_loss(hands, shrunk, tmp_path, kind):
    wrist = "observation.images.wrist"
    robot = lerobot_sieve.select(hands / "robot", 1, method="random").write(tmp_path / "robot", "v2.1")
    shutil.copytree(robot / f"videos/chunk-000/{CAMERA}", robot / f"videos/chunk-000/{wrist}")
    painted.edit_json(robot / "meta/info.json", lambda info: info["features"].update({wrist: info["features"][CAMERA]}))
    training = training_on(lerobot_sieve.mix(robot, hands / "mined", tmp_path / "mix", chunk_size=10).folder, kind)
    policy = training.make_policy(shrunk(kind), ds_meta=training.mix.meta)
    batch = batch_of_both_kinds(training.mix)
    loss, _ = loss_and_gradients(policy, batch)
    batch[wrist][0] = 1
    assert loss_and_gradients(policy, batch)[0] == loss
    batch[wrist][1] = 1
    assert loss_and_gradients(policy, batch)[0] != loss


def test_weights_follow_a_choice_of_episodes(hands):
    mix = MixDataset(reader(hands / "mix", episodes=list(range(0, 17, 2))))
    is_human = np.array([bool(mix[at]["sieve.is_human"]) for at in range(len(mix))])
    assert mix.weights(human_share=0.25)[is_human].sum() / len(mix) == pytest.approx(0.25)


def test_a_policy_with_no_mask_gets_the_shared_values_or_a_refusal(hands):
    assert training_on(hands / "mix", "diffusion").mix[0]["action"].shape == (CHUNK, 42)
    with pytest.raises(lerobot_sieve.SieveError, match="diffusion needs human clips of 100"):
        training_on(hands / "mix", "diffusion", 100).make_sampler(shuffle=True, seed=0)


def test_the_sampler_is_seeded_shared_out_resumable_and_not_limited_in_size():
    weights = np.random.default_rng(0).random(101) * (np.arange(101) % 3 > 0)
    whole = WeightedSampler(weights, seed=1, num_samples=100)
    first = list(whole)
    second = list(whole)
    assert first != second and weights[first].all()
    assert [list(WeightedSampler(weights, 1, rank, 2, 100)) for rank in (0, 1)] == [first[::2], first[1::2]]
    whole.load_state_dict({"epoch": 1, "start_index": 40})
    assert list(whole) == second[40:]
    huge = np.zeros(2**24 + 10, np.float32)
    huge[[3, -1]] = 1, 3
    assert sorted(WeightedSampler(huge, num_samples=4)) == [3, *[len(huge) - 1] * 3]


def test_the_masked_loss_by_hand():
    predicted = torch.tensor([[1.0, 5], [3, 7]], requires_grad=True)
    loss = masked_flow_matching_loss(predicted, torch.tensor([[0, float("nan")], [0, 0]]), torch.tensor([1, 0]))
    loss.backward()
    assert loss == 5 and predicted.grad.tolist() == [[1, 0], [3, 0]]


def test_training_with_spawned_workers_and_an_evaluation_split_resumes_exactly(hands, tmp_path):
    train = [sys.executable, "-m", "lerobot_sieve", "train"]
    flags = [
        "--dataset.repo_id=local/mix",
        f"--dataset.root={hands}/mix",
        "--policy.type=act",
        "--policy.push_to_hub=false",
        *TINY_ACT,
    ]
    more = [
        "--num_workers=1",
        "--save_freq=1",
        "--dataset.eval_split=0.1",
        "--policy.use_vae=false",
        "--policy.dropout=0",
    ]
    subprocess.run([*train, *flags, *more, f"--output_dir={tmp_path}/run"], check=True)
    first, second = (tmp_path / f"run/checkpoints/00000{step}/pretrained_model" for step in (1, 2))
    straight = load_file(second / "model.safetensors")["model.action_head.weight"].clone()
    assert len(straight) == 46
    assert json.loads((second / "config.json").read_text())["output_features"]["action"]["shape"] == [4]
    (second / "model.safetensors").unlink()
    subprocess.run(
        [
            *train,
            f"--config_path={first}/train_config.json",
            "--resume=true",
            "--num_workers=0",
            "--eval_steps=2",
            "--max_eval_samples=8",
        ],
        check=True,
    )
    torch.testing.assert_close(
        load_file(second / "model.safetensors")["model.action_head.weight"], straight, rtol=0, atol=1e-7
    )


def test_training_runs_in_two_processes(hands, tmp_path, monkeypatch):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc_per_node=2",
        "--master_addr=127.0.0.1",
        f"--master_port={port}",
    ]
    flags = [
        "--dataset.repo_id=local/mix",
        f"--dataset.root={hands}/mix",
        "--policy.type=act",
        "--policy.push_to_hub=false",
        *TINY_ACT,
    ]
    run = subprocess.run(
        [*launch, "-m", "lerobot_sieve", "train", *flags, f"--output_dir={tmp_path}/run"],
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0 and "x 2 dp workers" in run.stdout + run.stderr, run.stderr[-3000:]
    assert (tmp_path / "run/checkpoints/last/pretrained_model/model.safetensors").exists()
