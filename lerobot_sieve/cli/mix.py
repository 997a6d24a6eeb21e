"""`lerobot-sieve mix`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_training
from lerobot_sieve.cli.places import DestinationFlags, SourceFlags, required
from lerobot_sieve.dataset.reproduce import chunk_flags
from lerobot_sieve.mixing.settings import MixSettings, MixValues
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import counted, shell_command

if TYPE_CHECKING:
    from lerobot_sieve.dataset.stores.folder import Store

POLICY_WIDTH = 64  # Holds the 48 shared state values, and the own values of the robots that have presets.
# Without load_vlm_weights, SmolVLA freezes a vision-language model whose weights are random.
STOCK_POLICY = {
    "type": "smolvla",
    "load_vlm_weights": True,
    "max_action_dim": POLICY_WIDTH,
    "max_state_dim": POLICY_WIDTH,
}
PRETRAINED_FOLDER = "pretrained"
REWRITTEN_FOLDER = "robot-v3"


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

    robot = open_store(flags.source, flags.revision)
    delivery = Delivery(flags, [robot], flags.cache_dir)
    if not delivery.is_wanted:
        raise SieveError("Name the mix's folder with --new_root, or its repo with --new_repo_id.")
    writer = _MixWriter(flags)
    mix_flags = delivery.deliver(writer.write)
    if mix_flags is None or flags.format != "v3.0":
        return  # lerobot could not find it, or could not read it.

    assert writer.settings is not None
    chunks = chunk_flags(writer.settings["chunk_size"])
    heading = "Co-train, with weights and masks, a policy that drives the robot:"
    show_training(heading, "lerobot-sieve train", mix_flags, policy=chunks)
    if writer.settings["layout"] == "joined":
        show("\nThis layout has placeholders on human rows. Use it only with a trainer that applies sieve.action_mask.")
        return
    heading = "A stock trainer sees only the shared hand values and no weights. Use the mix to pretrain:"
    show_training(heading, "lerobot-train", mix_flags, policy=STOCK_POLICY | chunks, output_dir=PRETRAINED_FOLDER)
    _show_fine_tuning(flags, robot, STOCK_POLICY | chunks)


class _MixWriter:
    """Writes the mix wherever the delivery wants it. Its `settings` are known only then, since a manifest has some."""

    def __init__(self, flags: Flags) -> None:
        self._flags = flags
        self.settings: MixValues | None = None

    def write(self, folder: Path, version: str) -> None:
        from lerobot_sieve.mixing.mix import mix

        flags = self._flags
        settings = flags.values_of(MixSettings)
        mixed = mix(flags.source, str(flags.mined), folder, revision=flags.revision, format=version, **settings)
        self.settings = mixed.settings
        show(f"Robot: {counted(mixed.robot_episodes, 'episode')}, {mixed.robot_frames:,} frames.")
        show(f"Human: {counted(mixed.human_clips, 'clip')}, {mixed.human_frames:,} frames.")
        show(mixed.draws.in_words(mixed.settings["human_share"]))


def _show_fine_tuning(flags: Flags, robot: "Store", policy: dict[str, object]) -> None:
    robot_flags = {"repo_id": flags.repo_id or "local/dataset", "root": flags.root, "revision": robot.origin.commit}
    if robot.json("meta/info.json")["codebase_version"] != "v3.0":
        select_flags = flags.values_of(SourceFlags) | {"keep": 1, "method": "random", "new_root": REWRITTEN_FOLDER}
        show(f"\nRewrite the robot's dataset as v3.0:\n  {shell_command('lerobot-sieve select', select_flags)}")
        robot_flags = {"repo_id": "local/dataset", "root": REWRITTEN_FOLDER}
    policy = policy | {"pretrained_path": f"{PRETRAINED_FOLDER}/checkpoints/last/pretrained_model"}
    show_training("Then fine-tune on the robot's own actions:", "lerobot-train", robot_flags, policy=policy)
