"""`lerobot-sieve push`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lerobot_sieve.cli.flags import parse
from lerobot_sieve.cli.output import show, show_training
from lerobot_sieve.cli.places import required
from lerobot_sieve.hub.settings import PushSettings
from lerobot_sieve.support.settings import setting
from lerobot_sieve.support.text import size_text


@dataclass(frozen=True, kw_only=True)
class Flags(PushSettings):
    """Publish a subset or a mix on the Hugging Face Hub. Run it again to resume."""

    root: Path | None = setting(None, "A folder made by `select` or `mix`.")


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "push", arguments)
    push_and_show(required(flags.root, "root", "the folder to publish"), flags.part(PushSettings), shows_training=True)


def push_and_show(root: Path, settings: PushSettings, shows_training: bool = False) -> dict[str, Any] | None:
    """Returns the `--dataset.*` flags that load what was published, if a dataset was."""
    from lerobot_sieve.hub.card import pinned_flags
    from lerobot_sieve.hub.push import push

    done = push(root, **settings.values_of(PushSettings))
    target = done.target
    where = f"{target.repo_id}, branch {target.branch}" if target.branch else target.repo_id
    amount, privacy = (
        f"{len(done.sizes):,} files ({size_text(sum(done.sizes.values()))})",
        "private" if target.is_private else "public",
    )
    if done.version is None:
        show(
            "The human data's licence is not known to allow derived work, "
            "so only the manifest is published. Its card says how to rebuild the mix."
        )
    if done.commit is None:
        for name, size in done.sizes.items():
            show(f"{size_text(size):>9}  {name}")
        show(f"Would send {amount} to {where}, as {privacy} data. The token and the repo were not checked.")
        return None
    show(f"Published {amount} to {where} ({privacy}), at commit {done.commit}.")
    found_by = pinned_flags(target, done.commit) if done.version else None
    if found_by and shows_training and done.version == "v3.0":
        show_training("Train on it:", "lerobot-sieve train" if done.is_mix else "lerobot-train", found_by)
    return found_by
