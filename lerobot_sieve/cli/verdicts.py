"""Count what `select` found by its kind, and say whether a smaller budget would do."""

from collections import defaultdict
from typing import TYPE_CHECKING

from lerobot_sieve.cli.output import show
from lerobot_sieve.support.errors import abridged

if TYPE_CHECKING:
    from lerobot_sieve.selection.result import Selection


def show_verdicts(selection: "Selection") -> None:
    if not selection.assessments:
        return
    faults = defaultdict[str, list[int]](list)  # By kind, as is the next.
    oddities = defaultdict[str, list[int]](list)
    copies = []
    for episode, assessment in zip(selection.ranked.episodes, selection.assessments, strict=True):
        if assessment.verdict is not None:
            (faults if assessment.verdict.is_sure else oddities)[assessment.verdict.kind].append(episode.index)
        elif assessment.original is not None:
            copies.append(episode.index)
    show()
    _show_kinds("Faults", faults)
    if oddities:
        _show_kinds("Odd, and worth a look", oddities)
    if copies:
        show(f"Copies: {len(copies):,} (episode {abridged(copies)})")


def show_advice(selection: "Selection") -> None:
    if not selection.settings.is_auto:
        return
    count = int(selection.ranking.smaller_count)
    if count:
        share = count / len(selection.ranked.episodes)
        show(f"The sound episodes repeat one another, so a smaller budget should do: --keep={share:.2f}.")
    else:
        show("The sound episodes differ too much for a smaller budget to be safe.")


def _show_kinds(heading: str, episodes_of: dict[str, list[int]]) -> None:
    total = sum(map(len, episodes_of.values()))
    show(f"{heading}: {total:,}" if total else f"{heading}: none")
    for kind, indices in sorted(episodes_of.items(), key=lambda item: -len(item[1])):
        show(f"  {kind}: {len(indices):,} (episode {abridged(indices)})")
