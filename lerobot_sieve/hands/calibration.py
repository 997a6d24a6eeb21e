"""Make a robot's stored hands give the same state in a recorded episode and in one live frame.

For stored hands, the body's place and the hands' sizes are estimated from a whole episode, which a robot that is being
driven does not have yet. So a mix estimates them once, uses that for all its robot's rows, and records it.
"""

from dataclasses import replace

import numpy as np

from lerobot_sieve.dataset.recipes import Calibration
from lerobot_sieve.hands.recordings import Recording
from lerobot_sieve.hands.tracks import Tracks, tracks_of


def calibration_from(recording: Recording) -> Calibration:
    """A body that is tracked in every frame needs no estimate."""
    body = recording.landmarks.body
    sizes = robot_tracks(recording, None).sizes
    return Calibration(body=body[0].tolist() if len(body) == 1 else None, sizes=sizes.tolist())


def robot_tracks(recording: Recording, calibration: Calibration | None) -> Tracks:
    """At its own rate and not smoothed, since smoothing would let a state see the frames after it."""
    if calibration is not None and calibration["body"] is not None:
        recording = replace(recording, landmarks=replace(recording.landmarks, body=np.array([calibration["body"]])))
    tracks = tracks_of(recording, recording.fps, smooth=False, is_filtered=False)
    if calibration is None:
        return tracks
    sizes = np.array(calibration["sizes"], np.float32)
    return replace(tracks, tips=tracks.tips * (tracks.sizes / sizes)[:, None, None], sizes=sizes)
