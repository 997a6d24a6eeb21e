"""Gather the page's data: a summary of the whole run, a look-up of every query, and a gallery of a few."""

from dataclasses import asdict

from lerobot_sieve.mining.advice import advice_for
from lerobot_sieve.mining.coverage import coverage_table, least_covered_first, uncovered_count, unmatched_table
from lerobot_sieve.mining.fates import Fate
from lerobot_sieve.mining.findings import Findings
from lerobot_sieve.mining.funnel import cut_reasons, stages_of
from lerobot_sieve.mining.page.gallery import gallery
from lerobot_sieve.mining.page.lookup import packed_lookup
from lerobot_sieve.mining.page.room import MAX_LISTED, shortened
from lerobot_sieve.mining.stages.distances import RESPECTS
from lerobot_sieve.mining.windows import RATE, STEPS
from lerobot_sieve.report.page import render
from lerobot_sieve.support.json_types import JsonObject


def mining_page(findings: Findings, title: str) -> str:
    """The HTML of report.html."""
    data = {
        **_totals(findings),
        **_coverage(findings),
        "stages": [asdict(stage) for stage in stages_of(findings)],
        "advice": advice_for(findings),
        "fates": {fate.word: int(fate) for fate in Fate},
        "reasons": {int(fate): why for fate, why in cut_reasons(findings).items()},
        "respects": RESPECTS,
        "stepsPerSecond": RATE,
        "stepsPerQuery": STEPS,
        "gallery": gallery(findings),
        "lookup": packed_lookup(findings),
    }
    return render("mining", shortened(title), data)


def _totals(findings: Findings) -> JsonObject:
    return {
        "windows": len(findings.matches.best_of_each_window()),
        "poolWindows": findings.pool.window_count,
        "episodeCount": len(findings.robot.episodes.names),
        "queryCount": len(findings.robot.queries),
        "matchedQueries": int(findings.is_matched.sum()),
        "pauses": findings.robot.queries.pauses,
        "minQuality": findings.min_quality,
    }


def _coverage(findings: Findings) -> JsonObject:
    """The lists are cut short, so every count is taken here, from the whole tables."""
    coverage = coverage_table(findings)
    unmatched = unmatched_table(findings)
    return {
        "coverage": _listed(least_covered_first(coverage)[:MAX_LISTED]),
        "taskCount": len(coverage),
        "uncoveredCount": uncovered_count(coverage),
        "unmatched": _listed(unmatched.slice(0, MAX_LISTED).to_pylist()),
        "unmatchedCount": len(unmatched),
    }


def _listed(rows: list[JsonObject]) -> list[JsonObject]:
    return [row | {"task": shortened(row["task"])} for row in rows]
