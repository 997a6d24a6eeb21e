"""The ways to describe a segment that are compared, cheapest first. Each is given as settings of `select`."""

from functools import cached_property

import numpy as np
import torch

from lerobot_sieve import EncoderSettings
from lerobot_sieve.encoders.settings import THUMBNAILS, VJEPA

DINOV2 = "facebook/dinov2-small"
FIRST_MIDDLE_LAST = [0, 4, 7]  # Of a clip's 8 frames.


class Dinov2:
    """An Encoder: the model's summary of each of three frames."""

    cache_key = f"{DINOV2} on frames {FIRST_MIDDLE_LAST}"

    def encode(self, clips: np.ndarray) -> np.ndarray:
        processor, model = self._loaded
        pictures = np.concatenate(clips[:, FIRST_MIDDLE_LAST])
        side = min(pictures.shape[1], processor.crop_size["height"])
        pixels = processor(list(pictures), size={"shortest_edge": side}, do_center_crop=False, return_tensors="pt")
        with torch.inference_mode():
            return model(**pixels).pooler_output.reshape(len(clips), -1).numpy()

    @cached_property
    def _loaded(self) -> tuple:
        from transformers import AutoImageProcessor, AutoModel

        return AutoImageProcessor.from_pretrained(DINOV2), AutoModel.from_pretrained(DINOV2)


DESCRIBERS = {
    "no camera": {"camera": "none"},
    "thumbnails": {"encoder": EncoderSettings(model=THUMBNAILS)},
    "DINOv2-small": {"encoder": Dinov2()},
    "V-JEPA 2, 128 px": {"encoder": EncoderSettings(model=VJEPA, image_size=128)},
    "V-JEPA 2, 256 px": {"encoder": EncoderSettings(model=VJEPA, image_size=256)},
}
