"""`lerobot-sieve mix`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_training
from lerobot_sieve.cli.places import DestinationFlags, SourceFlags, required
from lerobot_sieve.mixing.settings import MixSettings
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import shell_command

if TYPE_CHECKING:
    from lerobot_sieve.dataset.stores.folder import Store

WIDTH = 64  # Holds the 48 shared state values, and the own values of the robots that have presets.


@dataclass(frozen=True, kw_only=True)
class Flags(DestinationFlags, MixSettings, SourceFlags):
    """Write a robot's episodes and the human clips mined for it as one weighted dataset."""

    mined: str | None = setting(
        None, "A folder made by `lerobot-sieve mine`, or a published manifest: OWNER/NAME[@REVISION]."
    )


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "mix", arguments)
    required(flags.mined, "mined", "what was mined")
    from lerobot_sieve.cli.delivery import Delivery
    from lerobot_sieve.dataset.reading.opening import open_store
    from lerobot_sieve.mixing.mix import Mixed, mix

    robot = open_store(flags.source, flags.revision)
    delivery = Delivery(flags, robot)
    if not delivery.is_wanted:
        raise SieveError("Name the mix's folder with --new_root, or its repo with --new_repo_id.")
    mixes: list[Mixed] = []

    def write(folder: Path, version: str) -> None:
        settings: dict[str, Any] = flags.values_of(MixSettings) | {"revision": flags.revision, "format": version}
        mixes.append(done := mix(flags.source, str(flags.mined), folder, **settings))
        show(f"Robot: {done.robot_episodes:,} episodes, {done.robot_frames:,} frames.")
        show(
            f"Human: {done.human_clips:,} clips, {done.human_frames:,} frames, "
            f"{done.settings['human_share']:.0%} of the draws."
        )

    found_by = delivery.deliver(write)
    if found_by is None or flags.format != "v3.0":
        return
    show_training("Co-train, with weights and masks, a policy that drives the robot:", "lerobot-sieve train", found_by)
    if mixes[0].settings["layout"] == "joined":
        show("\nThis layout has placeholders on human rows. Use it only with a trainer that applies sieve.action_mask.")
    else:
        _show_pretraining(found_by, flags, robot)


def _show_pretraining(mix: dict[str, Any], flags: Flags, robot: "Store") -> None:
    policy = {"type": "smolvla", "max_action_dim": WIDTH, "max_state_dim": WIDTH}
    heading = "A stock trainer sees only the shared hand values and no weights. Use the mix to pretrain:"
    show_training(heading, "lerobot-train", mix, policy=policy, output_dir="pretrained")
    own = {"repo_id": flags.repo_id or "local/dataset", "root": flags.root, "revision": robot.origin.commit}
    if robot.json("meta/info.json")["codebase_version"] != "v3.0":
        own = {"repo_id": "local/dataset", "root": "robot-v3"}
        rewriting = flags.values_of(SourceFlags) | {"keep": 1, "method": "random", "new_root": own["root"]}
        show(f"\nRewrite the robot's dataset as v3.0:\n  {shell_command('lerobot-sieve select', rewriting)}")
    pretrained = {"pretrained_path": "pretrained/checkpoints/last/pretrained_model"}
    show_training("Then fine-tune on the robot's own actions:", "lerobot-train", own, policy=policy | pretrained)
