"""The steps of --like, in order."""

from dataclasses import replace

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.joining.join import joined, settled
from lerobot_sieve.dataset.joining.parts import Joined
from lerobot_sieve.encoders.job import Encoder
from lerobot_sieve.selection.describing import Description
from lerobot_sieve.selection.eligibility import eligible_episodes
from lerobot_sieve.selection.embeddings import Embeddings
from lerobot_sieve.selection.inspecting import inspect_with_motion
from lerobot_sieve.selection.like.likeness import Likeness
from lerobot_sieve.selection.like.matching import in_order_of, likeness_to
from lerobot_sieve.selection.like.target import described_target
from lerobot_sieve.selection.ranking.ranking import Ranking
from lerobot_sieve.selection.settings import SelectSettings
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.progress import about

SUBJECT = "The target"


class Search:
    """Making one inspects the target, so that a broken one is refused before the long work on the sources."""

    def __init__(
        self, target: Dataset, settings: SelectSettings, encoder: Encoder | None, embeddings: Embeddings | None
    ) -> None:
        if not settings.screens:
            raise SieveError(f"--like ranks in its own way, so it cannot go with --method={settings.method}.")
        if embeddings is not None and not isinstance(embeddings, str):
            raise SieveError("With `like`, embeddings must be the name of a column that the target has too.")
        self._encoder = encoder
        self._embeddings = embeddings
        self._as_opened = target
        # The lists of episodes are of the sources.
        self._settings = replace(settings, episodes=None, include_episodes=None, exclude_episodes=None)
        with about(SUBJECT):
            self._inspect(joined([target], settings.rename_map))

    def among(self, sources: Description, ranking: Ranking) -> tuple[Ranking, Likeness]:
        """`ranking` has the sources' verdicts, which stay."""
        with about(SUBJECT):
            target = described_target(self._inspected, sources, self._settings, self._encoder, self._embeddings)
            likeness = likeness_to(target, self._as_opened, sources, ranking, self._settings)
        return in_order_of(likeness, ranking), likeness

    def _inspect(self, target: Dataset) -> None:
        """--camera and --gripper may name what only the sources have."""
        uses_no_camera = str(self._settings.camera).lower() == "none"
        settings = replace(self._settings, camera="none" if uses_no_camera else None, gripper=None)
        eligible = eligible_episodes(target, settings)
        if isinstance(eligible.dataset, Joined):
            eligible = replace(eligible, dataset=settled(eligible.dataset, same_units=True))
        self._inspected = inspect_with_motion(eligible, settings, needs_footage=self._embeddings is None)
