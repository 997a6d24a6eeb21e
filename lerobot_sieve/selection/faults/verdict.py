"""What can be said against an episode."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Verdict:
    kind: str  # A short fixed word, such as "regrasp".
    wording: str  # It must read well after "it".
    start: int  # The frames in which it happens, among those that trimming leaves.
    end: int
    is_sure: bool = True  # A fault is something that we are sure of. Otherwise the episode is only odd.
