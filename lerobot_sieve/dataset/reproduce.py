"""The flags and commands that make a result again, from its recipe, and that train on it."""

from collections.abc import Mapping
from dataclasses import asdict

from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.support.settings import Settings
from lerobot_sieve.support.text import flattened, shell_command

DEFAULT_POLICY: dict[str, object] = {"type": "act", "push_to_hub": False}


def source_flags(source: Provenance) -> dict[str, object]:
    """The flags that name a source: by its commit if it is on the Hub, and otherwise by its folder's name."""
    if source["repo_id"]:
        return {"repo_id": source["repo_id"], "revision": source["commit"]}
    return {"root": source["name"]}


def source_list_flags(sources: list[Provenance]) -> dict[str, object]:
    """Likewise, for one source or several."""
    if len(sources) == 1:
        return source_flags(sources[0])
    roots = [source_text(source) for source in sources if not source["repo_id"]]
    repo_ids = [source_text(source) for source in sources if source["repo_id"]]
    return {name: values for name, values in (("root", roots), ("repo_id", repo_ids)) if values}


def source_text(source: Provenance) -> str:
    """One word that names it."""
    return f"{source['repo_id']}@{source['commit']}" if source["repo_id"] else source["name"]


def changed_flags(settings: Mapping[str, object], defaults: Settings) -> dict[str, object]:
    """The settings that differ from their defaults, by dotted name."""
    usual = dict(flattened(asdict(defaults)))
    return {name: value for name, value in flattened(settings) if value != usual.get(name)}


def trainer_for(is_mix: bool) -> str:
    """Only our trainer applies a mix's weights and masks."""
    return "lerobot-sieve train" if is_mix else "lerobot-train"


def chunk_flags(chunk_size: int) -> dict[str, object]:
    """The `--policy.*` flags with which ACT and SmolVLA predict no more steps than each clip of a mix holds."""
    return {"chunk_size": chunk_size, "n_action_steps": chunk_size}


def training_command(
    program: str,
    dataset: Mapping[str, object],
    policy: Mapping[str, object] | None = None,
    output_dir: str | None = None,
) -> str:
    """`dataset` holds the `--dataset.*` flags, and `policy` the `--policy.*` flags that are not DEFAULT_POLICY's."""
    policy_flags = {**DEFAULT_POLICY, **(policy or {})}
    return shell_command(program, {"dataset": dataset, "policy": policy_flags, "output_dir": output_dir})
