"""The card's YAML header. The Hub refuses a card whose header it does not accept, such as for an unknown licence."""

import re
from collections.abc import Callable
from http import HTTPStatus

import yaml
from huggingface_hub import constants, get_session
from huggingface_hub.utils import hf_raise_for_status

from lerobot_sieve.hub.contents import MANIFEST_WINDOWS
from lerobot_sieve.hub.parcels import Parcel
from lerobot_sieve.support.text import one_line

LICENCE_ID = re.compile(r"[a-z0-9.-]+")  # The Hub's pattern for `license_name`. Its own ids fit it too.
# What `datasets.load_dataset` and the Hub's viewer read, by the name of the configuration.
DATASET_TABLES = {"default": "data/*/*.parquet"}
MANIFEST_TABLES = {"default": MANIFEST_WINDOWS, "matches": "matches.parquet"}


def card_header(parcel: Parcel, is_known: Callable[[str], bool]) -> str:
    """`is_known` tells whether the Hub has a licence of this id."""
    if parcel.recipe["kind"] == "mined":
        licence_fields = {}
        tags = ["lerobot-sieve"]
        tables = {name: file for name, file in MANIFEST_TABLES.items() if file in parcel.files}
    else:
        sources = [parcel.recipe["source"]] if parcel.recipe["kind"] == "subset" else parcel.sources
        licences = [source["licence"] for source in sources]  # A subset's `source` has the strictest of its sources'.
        licence_fields = _licence_fields(licences, is_known)
        tags = ["lerobot-sieve", "LeRobot"]
        tables = DATASET_TABLES
    header = {
        **licence_fields,
        "task_categories": ["robotics"],
        "tags": tags,
        "source_datasets": [source["repo_id"] for source in parcel.sources if source["repo_id"]],
        "configs": [{"config_name": name, "data_files": files} for name, files in tables.items()],
    }
    filled_in = {key: value for key, value in header.items() if value}
    return yaml.safe_dump(filled_in, sort_keys=False)


def hub_knows_licence(licence_id: str) -> bool:
    """Asks the Hub, so that no list of its licences is kept here."""
    return hub_objection(yaml.safe_dump({"license": licence_id})) is None


def hub_objection(header: str) -> str | None:
    """What the Hub says against this header, if anything.

    `RepoCard.validate` makes the same request, but huggingface-hub 1 sends it to the public Hub despite HF_ENDPOINT.
    """
    card = {"repoType": "dataset", "content": f"---\n{header}---\n"}
    answer = get_session().post(f"{constants.ENDPOINT}/api/validate-yaml", json=card, headers={"Accept": "text/plain"})
    if answer.status_code == HTTPStatus.BAD_REQUEST:
        return one_line(answer.text)
    hf_raise_for_status(answer)
    return None


def _licence_fields(licences: list[str | None], is_known: Callable[[str], bool]) -> dict[str, str | list[str]]:
    """A licence that the Hub does not know is `other`, never a similar one. The card's text gives its exact words."""
    if not all(licences):
        return {}
    names = _distinct_names(licences)
    ids = list(dict.fromkeys(_hub_id(name, is_known) for name in names))
    if len(ids) > 1:
        return {"license": ids}
    is_one_unknown_licence = len(names) == 1 and names != ids
    own_name = re.sub(r"[\s_]+", "-", names[0])
    if is_one_unknown_licence and LICENCE_ID.fullmatch(own_name):
        return {"license": "other", "license_name": own_name}
    return {"license": ids[0]}


def _distinct_names(licences: list[str | None]) -> list[str]:
    """In lower case. Each licence may be several, joined by commas."""
    joined = ",".join(map(str, licences))
    names = [name.strip().lower() for name in joined.split(",")]
    return list(dict.fromkeys(names))


def _hub_id(name: str, is_known: Callable[[str], bool]) -> str:
    if LICENCE_ID.fullmatch(name) and is_known(name):
        return name
    return "other"
