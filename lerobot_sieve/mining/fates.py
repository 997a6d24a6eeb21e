"""What can become of a finalist, which is a match that ranking chose for a closer look."""

from enum import IntEnum


class Fate(IntEnum):
    """The cut that removed a finalist. They are in the order of the cuts, so a higher fate got further."""

    UNLIKE_MOTION = 0  # Its hands alone score under `min_quality`.
    UNREADABLE_VIDEO = 1
    UNLIKE_FLOW = 2  # Optical flow lowered it under `min_quality`.
    OVER_MATCHES = 3  # Its query has `matches` better ones.
    OVER_KEEP = 4  # `keep` had no room for its window.
    KEPT = 5

    @property
    def word(self) -> str:
        """As rejected.parquet stores it."""
        return self.name.lower()


NO_FINALIST = -1  # In place of a fate, for a query that recall found nothing for.
