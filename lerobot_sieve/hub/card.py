"""The dataset card, and its figure."""

import json
import re
from typing import Any

import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined

from lerobot_sieve.hub.parcels import Parcel
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.reproduce import changed_flags, select_flags, source_flags
from lerobot_sieve.settings import MIX_DEFAULTS, MineSettings
from lerobot_sieve.text import flattened, printable, shell_command

FIGURE = "sieve.svg"
SHOWN_TASKS, DRAWN_TASKS = 50, 12


def dataset_card(parcel: Parcel, target: Target, commit: str) -> str:
    recipe, kind = parcel.recipe, parcel.recipe["kind"]
    template = _templates(autoescape=False).get_template("card.md")
    return template.render(
        header=yaml.safe_dump(_header(parcel), sort_keys=False),
        recipe=recipe,
        kind=kind,
        target=target,
        tasks=parcel.tasks[:SHOWN_TASKS],
        more_tasks=max(0, len(parcel.tasks) - SHOWN_TASKS),
        totals=[sum(counts[at] for counts in parcel.tasks) for at in (1, 2)],
        figure=FIGURE,
        settings=[
            (name, json.dumps(value))
            for name, value in flattened(recipe["settings"] | recipe.get("mix", {}) | recipe.get("described_by", {}))
        ],
        reproduce=_reproducing_commands(parcel, target, commit),
        train=shell_command(
            "lerobot-train" if kind == "subset" else "lerobot-sieve train",
            {"dataset": pinned_flags(target, commit), "policy": {"type": "act", "push_to_hub": False}},
        ),
    )


def figure(parcel: Parcel) -> str:
    tasks = [
        (" ".join(printable(task).split())[:48] or "(no task)", part, whole)
        for task, part, whole in parcel.tasks[:DRAWN_TASKS]
    ]
    return _templates(autoescape=True).get_template("figure.svg").render(tasks=tasks, most=tasks[0][2])


def pinned_flags(target: Target, commit: str) -> dict[str, Any]:
    """lerobot ignores the revision if it finds any copy of the repo, so the root is one that only this commit fills."""
    return {
        "repo_id": target.repo_id,
        "revision": commit,
        "root": f"datasets/{target.repo_id.replace('/', '--')}-{commit[:12]}",
    }


def _header(parcel: Parcel) -> dict[str, Any]:
    kind = parcel.recipe["kind"]
    stated = [source["licence"] for source in (parcel.sources if kind != "mined" else ())]
    names = [name.strip().lower() for licence in stated for name in (licence or "").split(",")]
    licences = (
        list(dict.fromkeys(name if re.fullmatch(r"[a-z0-9.-]+", name) else "other" for name in names))
        if all(stated)
        else []
    )
    tables = (
        {"default": "windows.parquet", "matches": "matches.parquet"}
        if kind == "mined"
        else {"default": "data/*/*.parquet"}
    )
    header = {
        "license": licences[0] if len(licences) == 1 else licences,
        "task_categories": ["robotics"],
        "tags": ["lerobot-sieve"] + ["LeRobot"] * (kind != "mined"),
        "source_datasets": [source["repo_id"] for source in parcel.sources if source["repo_id"]],
        "configs": [
            {"config_name": name, "data_files": files}
            for name, files in tables.items()
            if kind != "mined" or files in parcel.files
        ],
    }
    return {key: value for key, value in header.items() if value}


def _reproducing_commands(parcel: Parcel, target: Target, commit: str) -> list[str]:
    recipe = parcel.recipe
    if recipe["kind"] == "subset":
        return [shell_command("lerobot-sieve select", select_flags(recipe) | {"new_root": "subset"})]
    robot, human = source_flags(recipe["source"]), recipe["human"]
    if recipe["kind"] == "mined":
        own_copy = {} if human["repo_id"] else {"human_root": human["name"]}
        mined = f"{target.repo_id}@{commit}"
        return [
            shell_command(
                "lerobot-sieve mix",
                robot | {"mined": mined, **own_copy, "format": recipe["mix"]["format"], "new_root": "mix"},
            )
        ]
    mining = json.loads(parcel.files["meta/sieve/mined/recipe.json"].read_bytes())["settings"]
    mixing = {name: recipe["settings"][name] for name in MIX_DEFAULTS} | {"format": recipe["format"]}
    return [
        shell_command("lerobot-sieve index", source_flags(human) | {"licence": human["licence"], "output_dir": "pool"}),
        shell_command(
            "lerobot-sieve mine",
            robot | changed_flags(mining, MineSettings()) | {"pool": "pool", "output_dir": "mined"},
        ),
        shell_command("lerobot-sieve mix", robot | mixing | {"mined": "mined", "new_root": "mix"}),
    ]


def _as_text(value: object) -> str:
    """Nothing is left that Markdown, HTML, a table or a link finder would act on."""
    return re.sub(r"[^\w ,]|_", lambda mark: f"&#{ord(mark[0])};", " ".join(printable(value).split()))


def _templates(autoescape: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("lerobot_sieve.hub"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _as_text, "one_line": lambda command: " ".join(printable(command).splitlines())}
    return environment
