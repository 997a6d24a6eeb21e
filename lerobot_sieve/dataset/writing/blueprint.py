"""What the writer is given."""

from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from lerobot_sieve.dataset.features import Features
from lerobot_sieve.dataset.reading.camera_stats import Stats
from lerobot_sieve.support.json_types import JsonObject
from lerobot_sieve.video.clip import Clip


@dataclass(frozen=True)
class Blueprint:
    fps: float
    features: Features  # The writer makes the standard columns, so they need not be here.
    tasks: list[str]
    episode_count: int
    info: JsonObject = field(default_factory=dict)  # robot_type, and the like.
    files: dict[str, bytes] = field(default_factory=dict)
    # For each column that human episodes cannot fill, the position from which their values are placeholders.
    placeholders: dict[str, int] = field(default_factory=dict)
    # By camera. lerobot cannot join a file to one with a smaller lead, so all of ours have their source's.
    leads: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class OutgoingEpisode:
    task_indices: np.ndarray  # One for each row.
    columns: dict[str, np.ndarray | pa.Array]
    clips: dict[str, Clip]  # Each stands alone.
    camera_stats: dict[str, Stats]  # Cameras that show filler have none.
    extras: JsonObject = field(default_factory=dict)
    is_human: bool = False
    filed_under: tuple[str, ...] = ()  # Listed before its own tasks.
    source_timestamps: np.ndarray | None = None  # If its rows were not on the frame grid.
    # By camera, how many frames of its clip come before the first row's. Any that follow the last row's are spare too.
    spare_frames: dict[str, int] = field(default_factory=dict)
