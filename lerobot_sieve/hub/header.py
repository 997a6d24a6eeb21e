"""The card's YAML header. The Hub refuses a card whose header it does not accept, such as for an unknown licence."""

import re
from collections.abc import Callable

import yaml
from huggingface_hub import RepoCard

from lerobot_sieve.hub.parcels import Parcel

LICENCE_ID = re.compile(r"[a-z0-9.-]+")  # The Hub's pattern for `license_name`. Its own ids fit it too.


def card_header(parcel: Parcel, is_known: Callable[[str], bool]) -> str:
    """`is_known` tells whether the Hub has a licence of this id."""
    if parcel.recipe["kind"] == "mined":
        licence_fields = {}
        tags = ["lerobot-sieve"]
        tables = {"default": "windows.parquet", "matches": "matches.parquet"}
        tables = {name: file for name, file in tables.items() if file in parcel.files}
    else:
        licence_fields = _licence_fields([source["licence"] for source in parcel.sources], is_known)
        tags = ["lerobot-sieve", "LeRobot"]
        tables = {"default": "data/*/*.parquet"}
    header = {
        **licence_fields,
        "task_categories": ["robotics"],
        "tags": tags,
        "source_datasets": [source["repo_id"] for source in parcel.sources if source["repo_id"]],
        "configs": [{"config_name": name, "data_files": files} for name, files in tables.items()],
    }
    return yaml.safe_dump({key: value for key, value in header.items() if value}, sort_keys=False)


def hub_knows_licence(licence_id: str) -> bool:
    return hub_objection(yaml.safe_dump({"license": licence_id})) is None


def hub_objection(header: str) -> str | None:
    """What the Hub says against this header, if anything."""
    card = RepoCard(f"---\n{header}---\n")
    try:
        card.validate(repo_type="dataset")
    except ValueError as error:
        return " ".join(str(error).split())
    return None


def _licence_fields(stated: list[str | None], is_known: Callable[[str], bool]) -> dict[str, str | list[str]]:
    """A licence that the Hub does not know is `other`, never a similar one. The card's text gives its exact words."""
    if not all(stated):
        return {}
    names = list(dict.fromkeys(name.strip().lower() for licence in stated for name in str(licence).split(",")))
    ids = list(dict.fromkeys(_hub_id(name, is_known) for name in names))
    if len(ids) > 1:
        return {"license": ids}
    own_name = re.sub(r"[\s_]+", "-", names[0])
    if len(names) == 1 and names != ids and LICENCE_ID.fullmatch(own_name):
        return {"license": "other", "license_name": own_name}
    return {"license": ids[0]}


def _hub_id(name: str, is_known: Callable[[str], bool]) -> str:
    if LICENCE_ID.fullmatch(name) and is_known(name):
        return name
    return "other"
