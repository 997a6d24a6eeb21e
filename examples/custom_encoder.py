"""Select with an encoder of your own: any object with `encode`.

python examples/custom_encoder.py sieve-demo/arm
"""

import sys

import numpy as np

import lerobot_sieve


class MeanColours:
    cache_key = "mean colours 1"  # Optional. With it, features are cached; change it when `encode` changes.

    def encode(self, clips: np.ndarray) -> np.ndarray:
        """From (segments, 8 frames, side, side, RGB) to one vector for each segment."""
        colours = clips.mean(axis=(2, 3))  # Of each frame.
        return colours.reshape(len(clips), -1) / 255


selection = lerobot_sieve.select(sys.argv[1], keep=0.5, encoder=MeanColours())
print(selection.episodes)
