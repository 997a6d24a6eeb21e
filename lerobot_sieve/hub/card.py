"""The dataset card, and its figure."""

import json
import re
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from lerobot_sieve.dataset.reproduce import changed_flags, source_flags
from lerobot_sieve.hub.header import card_header, hub_knows_licence, hub_objection
from lerobot_sieve.hub.parcels import Parcel
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.mining.settings import MineSettings
from lerobot_sieve.mixing.settings import MIX_DEFAULTS
from lerobot_sieve.selection.reproduce import select_flags
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import flattened, printable, shell_command

FIGURE = "sieve.svg"
SHOWN_TASKS, DRAWN_TASKS = 50, 12


class Card:
    """Until it is validated, it takes the Hub to know every licence, which is near enough for a dry run."""

    def __init__(self, parcel: Parcel, target: Target) -> None:
        self._parcel = parcel
        self._target = target
        self._header = card_header(parcel, is_known=lambda _: True)
        self._is_validated = False

    def validate(self) -> None:
        """State the licence in a form that the Hub takes, and raise if it would refuse the card all the same."""
        if self._is_validated:
            return
        self._header = card_header(self._parcel, hub_knows_licence)
        if objection := hub_objection(self._header):
            raise SieveError(
                f"The Hub would refuse the dataset card, so nothing was sent: {objection} "
                "The card's header comes from the sources' names and licences, so correct those and write it again."
            )
        self._is_validated = True

    def text(self, commit: str) -> str:
        """`commit` holds the data."""
        return _rendered(self._parcel, self._target, self._header, commit)


def _rendered(parcel: Parcel, target: Target, header: str, commit: str) -> str:
    recipe = parcel.recipe
    kind = recipe["kind"]
    template = _templates(autoescape=False).get_template("card.md")
    return template.render(
        header=header,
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
