"""Gather the report's data. The page itself applies the budget and its reader's decisions.

What is pictured depends on the ranking alone, so another budget, pin or exclusion decodes nothing.
"""

from lerobot_sieve.dataset.joining.parts import has_several_sources
from lerobot_sieve.dataset.provenance import provenance
from lerobot_sieve.report.page import render, room_left
from lerobot_sieve.selection.decision import Decision
from lerobot_sieve.selection.page.attention import attention_of
from lerobot_sieve.selection.page.command import command
from lerobot_sieve.selection.page.room import make_room
from lerobot_sieve.selection.page.rows import listed_takes, rows
from lerobot_sieve.selection.page.target import target, target_videos
from lerobot_sieve.selection.page.traces import traces
from lerobot_sieve.selection.page.videos import embedded_videos, source_videos
from lerobot_sieve.selection.sources.gains import GAINS_LEGEND, gains_table
from lerobot_sieve.support.cache import digest
from lerobot_sieve.support.json_types import JsonObject


def selection_page(decision: Decision) -> str:
    settings = decision.settings
    source = decision.source
    takes = listed_takes(decision)
    attention = attention_of(decision)
    data: JsonObject = {
        "method": settings.method,
        "fps": source.fps,
        "order": decision.ranking.order.tolist(),
        "budget": _budget(decision),
        "pinned": source.labels(sorted(decision.choices.pinned)),
        "excluded": source.labels(sorted(decision.choices.excluded)),
        "command": command(decision),
    }
    data["id"] = digest(provenance(source)["fingerprint"], data).hex()  # Under which the browser stores decisions.
    data |= rows(decision, takes)
    data["areFramesExact"] = not settings.trims or decision.ranked.inspected_cameras >= set(decision.ranked.video_keys)
    if has_several_sources(source):
        data["gains"] = {"table": gains_table(decision), "legend": GAINS_LEGEND}
    data["peers"] = attention.peers.tolist()
    data["traces"] = traces(decision, attention.shown)
    data["sources"] = source_videos(decision.eligible, [take.episode.index for take in takes])

    description = decision.description
    if description is not None:  # These modules are slow to import, and a baseline needs none.
        from lerobot_sieve.selection.page.lessons import lessons
        from lerobot_sieve.selection.page.pictures import pictures
        from lerobot_sieve.selection.page.structure import findings, structure

        data |= structure(decision.ranking, description.movement)
        if decision.assessments:
            data |= findings(decision.assessments)
            data["worthyCount"] = int(decision.ranking.is_wanted.sum())
        data |= pictures(description, attention.shown, settings.cache_dir)
        data |= lessons(decision, description)
    likeness = decision.likeness
    if likeness is not None:
        data["target"] = target(likeness, decision.ranking)
    room = make_room(data)
    if likeness is not None:
        data["target"]["videos"] = target_videos(likeness, decision.ranking, room, settings.cache_dir)
        room = room_left(data)
    if description is not None:
        data["videos"] = embedded_videos(decision.ranked, attention, room, settings.cache_dir)
    return render("selection", source.store.origin.name, data)


def _budget(decision: Decision) -> int | None:
    """As a number of episodes, or None for auto."""
    count = decision.budgeting.count
    return None if count is None else min(max(count, 1), len(decision.ranked.episodes))
