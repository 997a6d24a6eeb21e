"""All that the page needs to write its command, but for the budget and the decisions.

Unlike the recipe the report is never published, so this gives the local paths.
"""

import re
from dataclasses import asdict, replace
from pathlib import Path

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.parts import every_part
from lerobot_sieve.dataset.provenance import provenance_of
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.reproduce import source_list_flags, source_text
from lerobot_sieve.encoders.settings import THUMBNAILS
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.reproduce import DEFAULT_FORMAT, changed_select_flags
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.support.text import shell_command

FLAGS_SET_BY_THE_PAGE = ("keep", "keep_episodes", "keep_frames", "include_episodes", "exclude_episodes")
MAX_NAME_LENGTH = 60  # A matter of looks.


def command(decision: Decision) -> JsonObject:
    """`shell` and `flags` are None if only Python can make this selection again."""
    name = Path(every_part(decision.source)[0].name).name
    plain_name = re.sub(r"[^\w-]+", "-", name, flags=re.ASCII).strip("-")[:MAX_NAME_LENGTH] or "subset"
    flags = None if _needs_python(decision) else _flags(decision)
    shell = None if flags is None else shell_command("lerobot-sieve select", flags)
    return {"name": plain_name, "format": decision.format, "flags": flags, "shell": shell}


def _needs_python(decision: Decision) -> bool:
    """No flag can name the user's own features or encoder, or a dataset that is in memory."""
    datasets = [part.dataset for part in every_part(decision.source)]
    if decision.likeness is not None:
        datasets.append(decision.likeness.as_opened)
    if any(not dataset.store.folders or len(dataset.episodes) != len(dataset.listed) for dataset in datasets):
        return True
    if decision.description is None:
        return False
    described_by = decision.description.described_by
    return "embeddings" in described_by or "encoder" in described_by


def _flags(decision: Decision) -> dict[str, object]:
    flags = source_list_flags(_at_local_paths(decision.source))
    if decision.likeness is not None:
        [target] = _at_local_paths(decision.likeness.as_opened)
        flags["like"] = source_text(target)

    settings = replace(decision.settings, episodes=decision.settings.episodes_with_pins)
    changed = changed_select_flags(asdict(settings), SelectSettings())
    flags |= {name: value for name, value in changed.items() if name not in FLAGS_SET_BY_THE_PAGE}
    if settings.cache_dir is not None:
        flags["cache_dir"] = _from_any_folder(settings.cache_dir)
    if settings.model != THUMBNAILS and Path(settings.model).expanduser().is_dir():
        flags["encoder.model"] = _from_any_folder(settings.model)
    if decision.format != DEFAULT_FORMAT:
        flags["format"] = decision.format
    return flags


def _at_local_paths(dataset: Dataset) -> list[Provenance]:
    """Of each source, with its folder's path for its name."""
    stores = [part.dataset.store for part in every_part(dataset)]
    return [provenance_of(replace(store.origin, name=str(store.root)), licence=None) for store in stores]


def _from_any_folder(path: Path | str) -> str:
    return str(Path(path).expanduser().absolute())
