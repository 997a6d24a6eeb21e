"""Sum up in a word or two what the robot does in the segments of one primitive."""

from collections import Counter
from dataclasses import dataclass
from itertools import combinations

from lerobot_sieve.selection.lessons.steps import MEANINGS

MIN_NAMING_SHARE = 0.7  # Of a primitive's segments, which its name must be true of. Set by hand.


@dataclass(frozen=True)
class Label:
    text: str
    verbs: tuple[str, ...]  # It is true of the segments that have one of these.
    meaning: str


EXACT_LABELS = [Label(verb, (verb,), meaning) for verb, meaning in MEANINGS.items()]
# Primitives go by looks, so one often holds two steps that differ only in how far the arm goes.
BROAD_LABELS = [
    Label("start", ("approach", "wait"), "The episode begins."),
    Label("reach", ("reach", "open"), "The hand is open, on the way to a grasp."),
    Label("carry", ("carry", "hold"), "The hand has closed, whether or not the arm travels."),
    Label("finish", ("withdraw", "close", "finish"), "The episode ends."),
]
ANY_MOVE = Label("move", ("approach", "move", "adjust", "finish"), "The arm moves, at any stage of the episode.")


def label_of(verbs: list[str]) -> Label:
    """The most exact label that is true of most of these segments' verbs."""
    counts = Counter(verbs)

    def covered(label: Label) -> int:
        return sum(counts[verb] for verb in label.verbs)

    present = [label for label in EXACT_LABELS + BROAD_LABELS if covered(label)]
    pairs = [_either(*pair) for pair in combinations(present, 2) if set(pair[0].verbs).isdisjoint(pair[1].verbs)]
    for candidates in (EXACT_LABELS, BROAD_LABELS, [ANY_MOVE], pairs):
        best = max(candidates, key=covered)
        if covered(best) >= MIN_NAMING_SHARE * len(verbs):
            return best
    commonest = tuple(verb for verb, _ in counts.most_common())
    return Label("mixed", commonest, f"Its segments look alike, but hold several steps: {', '.join(commonest)}.")


def _either(first: Label, second: Label) -> Label:
    meaning = f"{first.meaning} Or {second.meaning.lower()}"
    return Label(f"{first.text} or {second.text}", first.verbs + second.verbs, meaning)
