"""`lerobot-sieve mix`."""

from dataclasses import dataclass
from pathlib import Path

from lerobot_sieve.commands.flags import parse
from lerobot_sieve.commands.output import show, show_training
from lerobot_sieve.commands.places import DestinationFlags, SourceFlags, required
from lerobot_sieve.errors import SieveError
from lerobot_sieve.settings import MixSettings, setting
from lerobot_sieve.text import shell_command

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
    from lerobot_sieve.commands.delivery import Delivery
    from lerobot_sieve.sources.opening import open_store
    from lerobot_sieve.verbs.mix import mix

    robot = open_store(flags.source, flags.revision)
    delivery = Delivery(flags, robot)
    if not delivery.is_wanted:
        raise SieveError("Name the mix's folder with --new_root, or its repo with --new_repo_id.")
    done = []

    def write(folder: Path, version: str) -> None:
        done.append(
            mix(
                flags.source,
                str(flags.mined),
                folder,
                revision=flags.revision,
                format=version,
                **flags.values_of(MixSettings),
            )
        )
        show(
            f"{done[0].robot_episodes:,} robot episodes ({done[0].robot_frames:,} frames) and {done[0].human_clips:,} human clips ({done[0].human_frames:,} frames)."
        )
        show(f"The weights give humans {done[0].settings['human_share']:.0%} of the draws.")

    found_by = delivery.deliver(write)
    if found_by is None or flags.format != "v3.0":
        return
    show_training("Co-train, with weights and masks, a policy that drives the robot:", "lerobot-sieve train", found_by)
    if done[0].settings["layout"] == "joined":
        show("\nThis layout has placeholders on human rows. Use it only with a trainer that applies sieve.action_mask.")
        return
    show(
        "\nA stock trainer sees only the shared hand values and ignores the weights, so for it this is a pretraining set."
    )
    show_training(
        "Pretrain on it:",
        "lerobot-train",
        found_by,
        policy={"type": "smolvla", "max_action_dim": WIDTH, "max_state_dim": WIDTH},
        output_dir="pretrained",
    )
    origin = {"repo_id": flags.repo_id or "local/dataset", "revision": robot.origin.commit, "root": robot.root}
    if robot.json("meta/info.json")["codebase_version"] != "v3.0":
        origin = {"repo_id": "local/dataset", "root": "robot-v3"}
        source = {"root": flags.root} if flags.root else {"repo_id": flags.repo_id, "revision": flags.revision}
        show(
            f"Rewrite the robot's dataset as v3.0:\n  {shell_command('lerobot-sieve select', source | {'keep': 1, 'method': 'random', 'new_root': 'robot-v3'})}"
        )
    tuned = {
        "type": "smolvla",
        "max_action_dim": WIDTH,
        "max_state_dim": WIDTH,
        "pretrained_path": "pretrained/checkpoints/last/pretrained_model",
    }
    show_training("Then fine-tune on the robot's own actions:", "lerobot-train", origin, policy=tuned)
