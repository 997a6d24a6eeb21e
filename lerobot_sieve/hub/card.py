"""The dataset card, and its figure."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from jinja2 import Environment, PackageLoader, StrictUndefined

from lerobot_sieve.dataset.reproduce import chunk_flags, trainer_for, training_command
from lerobot_sieve.hub.commands import pinned_flags, reproducing_commands
from lerobot_sieve.hub.header import card_header, hub_knows_licence, hub_objection
from lerobot_sieve.hub.parcels import Parcel
from lerobot_sieve.hub.targets import Target
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.text import flattened, one_line, printable

FIGURE = "sieve.svg"
# These three are a matter of looks.
SHOWN_TASKS = 50
DRAWN_TASKS = 12
DRAWN_TASK_LENGTH = 48
SETTINGS_ENTRIES = ("settings", "mix", "described_by")  # Of a recipe. A later one overrides an earlier.
MARKUP = re.compile(r"[^\w ,]|_")  # All that Markdown, HTML, a table or a link finder could act on.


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
        objection = hub_objection(self._header)
        if objection:
            raise SieveError(
                f"The Hub would refuse the dataset card, so nothing was sent: {objection} "
                "The card's header comes from the sources' names and licences, so correct those and write it again."
            )
        self._is_validated = True

    def text(self, commit: str) -> str:
        """`commit` holds the data."""
        parcel = self._parcel
        kind = parcel.recipe["kind"]
        trainer = trainer_for(is_mix=kind != "subset")
        policy = chunk_flags(parcel.recipe["settings"]["chunk_size"]) if kind == "mix" else None
        template = _templates(autoescape=False).get_template("card.md")
        return template.render(
            header=self._header,
            recipe=parcel.recipe,
            kind=kind,
            target=self._target,
            counts=parcel.tasks[:SHOWN_TASKS],
            more_tasks=len(parcel.tasks[SHOWN_TASKS:]),
            part=sum(count.part for count in parcel.tasks),
            whole=sum(count.whole for count in parcel.tasks),
            figure=FIGURE,
            settings=_settings_as_json(parcel.recipe),
            reproduce=reproducing_commands(parcel, self._target, commit),
            train=training_command(trainer, pinned_flags(self._target, commit), policy),
        )


def figure(parcel: Parcel) -> str:
    """An SVG with a bar for each of the commonest tasks."""
    counts = []
    for count in parcel.tasks[:DRAWN_TASKS]:
        label = one_line(printable(count.task))[:DRAWN_TASK_LENGTH]
        counts.append(replace(count, task=label or "(no task)"))
    template = _templates(autoescape=True).get_template("figure.svg")
    return template.render(counts=counts, most=counts[0].whole)


def _settings_as_json(recipe: Mapping[str, object]) -> dict[str, str]:
    """By dotted name."""
    settings: dict[str, object] = {}
    for key in SETTINGS_ENTRIES:
        entry = recipe.get(key)
        if isinstance(entry, dict):
            settings |= entry
    return {name: json.dumps(value) for name, value in flattened(settings)}


def _templates(autoescape: bool) -> Environment:
    environment = Environment(
        loader=PackageLoader("lerobot_sieve.hub"),
        autoescape=autoescape,
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = _as_text
    environment.filters["command"] = _as_command
    return environment


def _as_text(value: object) -> str:
    return MARKUP.sub(_as_entity, one_line(printable(value)))


def _as_entity(mark: re.Match[str]) -> str:
    return f"&#{ord(mark[0])};"


def _as_command(command: str) -> str:
    """A second line could close the code block."""
    return " ".join(printable(command).splitlines())
