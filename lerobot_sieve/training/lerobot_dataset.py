"""Present a mix to lerobot's trainer, which expects a LeRobotDataset."""

import copy

from lerobot.datasets import LeRobotDataset

from lerobot_sieve.dataset.mix_columns import ACTION, CAMERA_MASK, MASKS, STATE
from lerobot_sieve.training.dataset import Item, MixDataset
from lerobot_sieve.training.lerobot_masks import PADDING_MASK, PLACEHOLDER_KEYS


class LeRobotMix(MixDataset):
    """Stands in for the LeRobotDataset that it wraps. Its `meta` describes the columns as they are presented."""

    def __init__(self, dataset: LeRobotDataset, joined: bool) -> None:
        offsets = _frame_offsets(dataset)
        super().__init__(dataset, offsets=offsets, joined=joined)
        self.chunk_size = max(offsets.get(ACTION, [0])) + 1

        self._cameras = dataset.meta.features.get(CAMERA_MASK, {}).get("names")

        # The wrapped dataset goes on reading by its own metadata, so what is changed here is a copy.
        self.meta = copy.copy(dataset.meta)
        self.meta.info = copy.deepcopy(dataset.meta.info)
        self.meta.stats = dict(dataset.meta.stats)
        for key in (ACTION, STATE):
            names = self.names(key)
            self.meta.features[key] = {"dtype": "float32", "shape": (len(names),), "names": names}
            self.meta.stats[key] = self.stats(key)

    def __getattr__(self, name: str) -> object:
        if name == "dataset" or name.startswith("__"):  # Unpickling in a spawned worker asks before there is a dataset.
            raise AttributeError(name)
        return getattr(self.dataset, name)

    def _presented(self, item: Item) -> Item:
        presented = super()._presented(item)
        for key, placeholder_key in PLACEHOLDER_KEYS.items():
            presented[placeholder_key] = ~presented[MASKS[key]]
        if self._cameras:
            for camera, is_real in zip(self._cameras, item[CAMERA_MASK].reshape(-1), strict=True):
                presented[camera + PADDING_MASK] = is_real
        return presented


def _frame_offsets(dataset: LeRobotDataset) -> dict[str, list[int]]:
    """The frames that an item stacks of the action and of the state, if the policy asked for several."""
    offsets = {}
    for key, times in (dataset.delta_timestamps or {}).items():
        if key in (ACTION, STATE):
            offsets[key] = [round(seconds * dataset.fps) for seconds in times]
    return offsets
