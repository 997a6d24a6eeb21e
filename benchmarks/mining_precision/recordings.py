"""The real hands of the benchmark, and the phases of the G1's task."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lerobot_sieve import RobotSettings
from lerobot_sieve.hands.corpora import open_corpus
from lerobot_sieve.hands.recordings import Corpus, Recording
from lerobot_sieve.hands.tracks import tracks_of
from lerobot_sieve.mining.robot import open_robot

G1_URDFS = ("g1_body29_hand14.urdf", "inspire_hand_left.urdf", "inspire_hand_right.urdf")
GR1_URDF = "GR1T2_fourier_hand_6dof.urdf"
PHASES = ("reach", "grasp", "carry", "release", "withdraw")
EVENT_SECONDS = 1.0  # A grasp and a release are the second around the moment when the hand is half closed.
RIGHT = 1


@dataclass(frozen=True)
class Real:
    g1: Corpus
    gr1: Corpus
    egodex: Corpus


def g1_geometry(data: Path) -> RobotSettings:
    return RobotSettings(urdf=[data / "urdf" / name for name in G1_URDFS])


def open_real(data: Path) -> Real:
    return Real(
        g1=open_robot(data / "g1-inspire-v21", None, None, g1_geometry(data)),
        gr1=open_robot(data / "gr1-picknplace-v20", None, None, RobotSettings(urdf=[data / "urdf" / GR1_URDF])),
        egodex=open_corpus(data / "egodex"),
    )


def phases_of(recording: Recording) -> np.ndarray:
    """(frames,): positions in PHASES. They follow from when the right hand closes, and opens again."""
    fingertips = tracks_of(recording, recording.fps).tips[:, RIGHT, 1:]
    openness = np.linalg.norm(fingertips, axis=2).mean(1)
    frames = np.arange(len(openness))
    widest_in_reach = openness[: len(frames) // 3].argmax()
    after_reach = openness[widest_in_reach:]
    tightest = after_reach[: len(frames) // 3].min()
    is_closed = (openness < (after_reach[0] + tightest) / 2) & (frames > widest_in_reach)
    closing = is_closed.argmax()
    opening = closing + np.append(~is_closed[closing:], True).argmax()
    half = EVENT_SECONDS * recording.fps / 2
    return np.searchsorted([closing - half, closing + half, opening - half, opening + half], frames)
