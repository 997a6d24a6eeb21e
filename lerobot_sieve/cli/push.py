"""`lerobot-sieve push`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_training
from lerobot_sieve.cli.places import required
from lerobot_sieve.dataset.reproduce import chunk_flags, trainer_for
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import size_text

if TYPE_CHECKING:
    from lerobot_sieve.hub.push import Pushed


@dataclass(frozen=True, kw_only=True)
class Flags(PushSettings):
    """Publish a subset or a mix on the Hugging Face Hub. Run it again to resume."""

    root: Path | None = setting(None, "A folder made by `select` or `mix`.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "push", arguments)
    root = required(flags.root, "root", "the folder to publish")
    push_and_show(root, flags.part(PushSettings), shows_training=True)


def push_and_show(root: Path, settings: PushSettings, shows_training: bool = False) -> dict[str, object] | None:
    """Returns the `--dataset.*` flags that load what was published, if a dataset was."""
    from lerobot_sieve.hub.commands import pinned_flags
    from lerobot_sieve.hub.push import push

    pushed = push(root, **settings.values_of(PushSettings))
    _show_outcome(pushed)
    if pushed.commit is None or pushed.version is None:
        return None
    dataset_flags = pinned_flags(pushed.target, pushed.commit)
    if shows_training and pushed.version == "v3.0":
        policy = chunk_flags(pushed.chunk_size) if pushed.chunk_size else None
        show_training("Train on it:", trainer_for(pushed.is_mix), dataset_flags, policy=policy)
    return dataset_flags


def _show_outcome(pushed: "Pushed") -> None:
    if pushed.version is None:
        show(
            "The human data's licence is not known to allow derived work, "
            "so only the manifest is published. Its card says how to rebuild the mix."
        )
    where = pushed.target.repo_id
    if pushed.target.branch:
        where += f", branch {pushed.target.branch}"
    total_size = sum(pushed.sizes.values())
    amount = f"{len(pushed.sizes):,} files ({size_text(total_size)})"
    privacy = "private" if pushed.target.is_private else "public"
    if pushed.commit is not None:
        show(f"Published {amount} to {where} ({privacy}), at commit {pushed.commit}.")
        return
    for name, size in pushed.sizes.items():
        show(f"{size_text(size):>9}  {name}")
    show(f"Would send {amount} to {where}, as {privacy} data. The token and the repo were not checked.")
