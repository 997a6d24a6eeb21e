"""Sum up in a word or two what the robot does in the segments of one primitive."""

from collections import Counter
from dataclasses import dataclass

from lerobot_sieve.selection.lessons.steps import MEANINGS

MIN_NAMING_SHARE = 0.7  # Of a primitive's segments, which its name must be true of. Set by hand.


@dataclass(frozen=True)
class Label:
    text: str
    verbs: tuple[str, ...]  # It is true of the segments that have one of these.
    meaning: str


# Primitives go by looks, so one often holds two steps that differ only in how far the arm goes.
BROADER_LABELS = (
    Label("carry", ("carry", "hold"), "The hand has closed, and the arm mostly travels."),
    Label("reach", ("reach", "open"), "The hand is open, on the way to a grasp."),
    Label("start", ("approach", "wait"), "The episode begins."),
    Label("finish", ("withdraw", "close", "finish"), "The episode ends."),
    Label("move", ("approach", "move", "adjust", "finish"), "The arm moves, at any stage of the episode."),
)


def label_of(verbs: list[str]) -> Label:
    """The most exact label that is true of most of these segments' verbs."""
    counts = Counter(verbs)
    commonest = [verb for verb, _ in counts.most_common()]
    candidates = [_any_of(commonest[:1]), *BROADER_LABELS, _any_of(commonest[:2])]
    for label in candidates:
        if sum(counts[verb] for verb in label.verbs) >= MIN_NAMING_SHARE * len(verbs):
            return label
    return Label("mixed", tuple(commonest), f"Its segments look alike, but hold several steps: {', '.join(commonest)}.")


def _any_of(verbs: list[str]) -> Label:
    first, *others = ordered = sorted(verbs, key=list(MEANINGS).index)
    alternatives = [f"Or {MEANINGS[verb].lower()}" for verb in others]
    return Label(" or ".join(ordered), tuple(ordered), " ".join([MEANINGS[first], *alternatives]))
