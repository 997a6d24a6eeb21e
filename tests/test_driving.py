"""A co-trained checkpoint drives the robot through lerobot's own commands, with the mix long gone."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from lerobot.datasets import LeRobotDataset
from lerobot.policies import make_pre_post_processors

import lerobot_sieve
from lerobot_sieve import RobotSettings, SieveError
from lerobot_sieve.cli.main import main
from lerobot_sieve.training import RobotAdapter
from lerobot_sieve.training.embodiment import embodiment_of
from lerobot_sieve.training.lerobot_policies import SieveACTPolicy
from lerobot_sieve.training.lerobot_steps import PolicyStateStep, RobotActionStep
from tests.support import painted, simulated
from tests.support.jointed import EXAMPLES, write_pincher
from tests.support.training import TINY_ACT

STATE = "observation.state"
CHECKOUT = Path(__file__).parents[1]
PLUGINS = "tests.support.simulated"


@pytest.fixture(scope="module")
def trained(hands, tmp_path_factory):
    """A checkpoint, and an adapter that read its mix before that was deleted."""
    folder = tmp_path_factory.mktemp("driving")
    robot = write_pincher(folder / "robot")
    geometry = RobotSettings(preset=str(EXAMPLES / "pincher.toml"), urdf=[EXAMPLES / "pincher.urdf"])
    lerobot_sieve.mine(robot, hands / "pool", folder / "mined", robot=geometry, rerank=False, min_quality=0)
    mix = lerobot_sieve.mix(robot, folder / "mined", folder / "mix", chunk_size=8).folder
    flags = ["--dataset.repo_id=local/mix", f"--dataset.root={mix}", "--policy.type=act", "--policy.push_to_hub=false"]
    assert main(["train", *flags, *TINY_ACT, "--policy.n_action_steps=1", f"--output_dir={folder / 'run'}"]) == 0
    adapter = RobotAdapter(mix)
    for name in ("robot", "mined", "mix"):
        shutil.rmtree(folder / name)
    return folder / "run/checkpoints/last/pretrained_model", adapter


def by_hand(checkpoint, adapter, states):
    """The actions for these states, with our steps taken out of the checkpoint's processors."""
    policy = SieveACTPolicy.from_pretrained(checkpoint)
    before, after = make_pre_post_processors(policy.config, pretrained_path=checkpoint)
    for pipeline in (before, after):
        pipeline.steps = [step for step in pipeline.steps if not isinstance(step, PolicyStateStep | RobotActionStep)]
    picture = torch.from_numpy(simulated.PICTURE).permute(2, 0, 1) / 255
    joined = [
        after(policy.select_action(before({painted.CAMERA: picture, STATE: adapter.policy_state(state)})))
        for state in states
    ]
    assert joined[0].shape[1] > len(simulated.JOINTS)
    return torch.cat(joined)[:, -len(simulated.JOINTS) :]


def run_lerobot(script, checkpoint, *flags):
    command = [sys.executable, "-m", f"lerobot.scripts.{script}", f"--policy.path={checkpoint}", *flags]
    run = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    assert run.returncode == 0, run.stderr[-3000:]


def assert_driven_by(trained, log, count):
    steps = painted.read_lines(log)[:count]
    assert len(steps) == count
    expected = by_hand(*trained, [step["state"] for step in steps])
    np.testing.assert_allclose([step["action"] for step in steps], expected, rtol=1e-5, atol=1e-5)


def test_lerobot_rollout_drives_the_robot_and_records_its_own_values(trained, tmp_path):
    robot = ["--robot.type=pincher", f"--robot.discover_packages_path={PLUGINS}", f"--robot.log={tmp_path}/log"]
    recording = ["--dataset.repo_id=me/rollout_pull", f"--dataset.root={tmp_path}/out", "--dataset.single_task=pull"]
    recording += ["--dataset.push_to_hub=false", "--dataset.fps=10", "--strategy.type=sentry"]
    running = [f"--robot.calibration_dir={tmp_path}", "--fps=10", "--duration=3", "--device=cpu", "--play_sounds=false"]
    run_lerobot("lerobot_rollout", trained[0], *robot, *recording, *running)
    assert_driven_by(trained, tmp_path / "log", 2)
    assert json.loads((tmp_path / "out/meta/info.json").read_text())["features"]["action"]["names"] == simulated.JOINTS


def test_lerobot_eval_drives_it_in_a_simulator(trained, tmp_path):
    simulator = ["--env.type=pincher", f"--env.discover_packages_path={PLUGINS}", f"--env.log={tmp_path}/log"]
    running = ["--eval.n_episodes=1", "--eval.batch_size=1", "--policy.device=cpu", f"--output_dir={tmp_path}/out"]
    run_lerobot("lerobot_eval", trained[0], *simulator, *running)
    assert_driven_by(trained, tmp_path / "log", simulated.EPISODE_STEPS)


def test_a_loop_that_uses_the_adapter_around_the_processors_gets_the_same_action(trained):
    checkpoint, adapter = trained
    policy = SieveACTPolicy.from_pretrained(checkpoint)
    before, after = make_pre_post_processors(policy.config, pretrained_path=checkpoint)
    picture = torch.from_numpy(simulated.PICTURE).permute(2, 0, 1) / 255
    action = after(
        policy.select_action(before({painted.CAMERA: picture, STATE: adapter.policy_state(simulated.START)}))
    )
    torch.testing.assert_close(adapter.robot_action(action), by_hand(checkpoint, adapter, [simulated.START]))
    with pytest.raises(SieveError, match="has 4 values, not 5"):
        before({painted.CAMERA: picture, STATE: torch.zeros(5)})


def test_stored_hands_give_live_just_the_state_that_the_mix_holds(hands):
    """The demo's robot keeps its hands in columns of their own."""
    rows = [row for row in painted.all_rows(hands / "mix") if not row["sieve.is_human"]]
    state_of = {tuple(row["sieve.robot_state"]): row[STATE] + row["sieve.robot_state"] for row in rows}
    recorded = LeRobotDataset("local/robot", root=hands / "robot")
    frames = [recorded[row] for row in range(0, len(recorded), 41)]
    expected = [state_of[tuple(frame[STATE].tolist())] for frame in frames]

    adapter = RobotAdapter(hands / "mix")
    np.testing.assert_allclose([adapter.policy_state(frame) for frame in frames], expected, atol=1e-5)
    step = PolicyStateStep(embodiment_of(hands / "mix"))
    np.testing.assert_allclose(step.observation(torch.utils.data.default_collate(frames))[STATE], expected, atol=1e-5)
    with pytest.raises(SieveError, match=r"needs .*left.* of the robot"):
        adapter.policy_state(frames[0][STATE])


def test_a_checkpoint_is_trained_further_on_a_mix_and_on_nothing_else(hands, cli, tmp_path):
    first, second = (tmp_path / name / "checkpoints/last/pretrained_model" for name in ("first", "second"))
    flags = ["train", "--dataset.repo_id=local/data", "--policy.push_to_hub=false", *TINY_ACT]
    on_mix = [*flags, f"--dataset.root={hands / 'mix'}"]
    assert cli(*on_mix, "--policy.type=act", f"--output_dir={tmp_path / 'first'}")[0] == 0
    further = [f"--policy.path={first}", f"--output_dir={tmp_path / 'second'}"]
    status, printed = cli(*flags, f"--dataset.root={hands / 'robot'}", *further)
    assert status == 1 and "only on a mix" in printed
    assert cli(*on_mix, *further)[0] == 0

    def declared(checkpoint):
        config = json.loads((checkpoint / "config.json").read_text())
        pipelines = [json.loads(file.read_text()) for file in sorted(checkpoint.glob("policy_p*.json"))]
        steps = [step["registry_name"] for pipeline in pipelines for step in pipeline["steps"]]
        return steps, [config[key] for key in ("type", "shared_widths", "input_features", "output_features")]

    assert declared(second) == declared(first)
