"""Take requests from compressed video to features: threads decode and prepare clips while the encoder runs.

torch is imported only once there is something to encode, since a cached run must not wait for it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np

from lerobot_sieve.encoders.models import Model
from lerobot_sieve.encoders.pieces import Batch, Request, gathered
from lerobot_sieve.support.cache import digest
from lerobot_sieve.support.errors import SieveError

if TYPE_CHECKING:
    import torch

    from lerobot_sieve.encoders.vjepa import VJepa

FRAMES_PER_SEGMENT = 8  # As in the paper.
FEATURES_VERSION = 1  # Raise it whenever the features of the same frames would change.
# A GPU idles while each call's results are stored, so calls are long. This is 200 MB of pictures at 256 px.
SEGMENTS_PER_GPU_CALL = 128


@runtime_checkable
class Encoder(Protocol):
    """A model of your own that describes segments. Pass any object with `encode` to `select` as `encoder`.

    To have its features cached, give it a `cache_key` string, and change that whenever its output would change.
    """

    def encode(self, clips: np.ndarray) -> np.ndarray:
        """Describe some segments. It is called many times, each with up to 31 of them.

        Args:
            clips: (segments, 8, side, side, 3) RGB in uint8: the centre of 8 evenly spaced frames of each segment.
                The side is 256, or less if the video is smaller.

        Returns:
            (segments, width): one finite vector for each segment. Any width will do, if it is always the same.
        """


@dataclass(frozen=True)
class EncodingJob:
    """An engines.Job that turns lists of requests into features."""

    encoder: Model | Encoder  # A Model is loaded only where and when there is something to encode.
    side: int
    device: str | None
    uses_gpu: bool = True

    @property
    def stored_type(self) -> type[np.floating]:
        """A Model's normalised features fit in half precision. Another encoder's may not."""
        return np.float16 if isinstance(self.encoder, Model) else np.float32

    @property
    def salt(self) -> bytes:
        """All that features depend on, other than the frames."""
        if isinstance(self.encoder, Model):
            return digest(FEATURES_VERSION, self.encoder.revision, self.side)
        return digest(FEATURES_VERSION, getattr(self.encoder, "cache_key", None), self.side)

    @property
    def least_segments_per_call(self) -> int:
        return 1 if self._clip_device.type == "cpu" else SEGMENTS_PER_GPU_CALL

    def load(self, item: list[Request]) -> "Batch[torch.Tensor]":
        """Each piece's clips, as (segments, 8, side, side, 3), where the encoder will want them."""
        from lerobot_sieve.encoders.devices import beside_the_model
        from lerobot_sieve.encoders.squares import square_pictures

        clips = {}
        failures = {}
        with beside_the_model(self._clip_device):
            for request in item:
                try:
                    pictures = square_pictures(request.footage, self.side, self._clip_device)
                except SieveError as error:
                    failures[request.piece] = str(error)
                else:
                    clips[request.piece] = pictures.unflatten(0, (-1, FRAMES_PER_SEGMENT))
        return Batch(arrays=clips, failures=failures)

    def compute(self, loaded: "Iterator[Batch[torch.Tensor]]") -> Iterator[Batch[np.ndarray]]:
        """Each piece's features, as (segments, width)."""
        for batches in gathered(loaded, self.least_segments_per_call):
            yield self._encoded(Batch.joined(batches))

    @cached_property
    def _clip_device(self) -> "torch.device":
        """The user's own encoder takes numpy's arrays."""
        from lerobot_sieve.encoders.devices import choose_device

        return choose_device(self.device if isinstance(self.encoder, Model) else "cpu")

    @cached_property
    def _network(self) -> "VJepa":
        from lerobot_sieve.encoders.vjepa import VJepa

        assert isinstance(self.encoder, Model)
        return VJepa(self.encoder.folder(), self.device)

    def _encoded(self, decoded: "Batch[torch.Tensor]") -> Batch[np.ndarray]:
        import torch

        if not decoded.arrays:
            return Batch(arrays={}, failures=decoded.failures)
        clips = torch.cat(list(decoded.arrays.values()))
        if isinstance(self.encoder, Model):
            features = self._network.encode(clips)
        else:
            features = np.asarray(self.encoder.encode(clips.numpy()), np.float32)
        if features.ndim != 2 or len(features) != len(clips) or not np.isfinite(features).all():
            raise SieveError(
                f"The encoder must give one finite vector a clip, but gave {features.shape} for {len(clips)}."
            )
        ends = np.cumsum([piece.segments for piece in decoded.arrays])
        by_piece = np.split(features.astype(self.stored_type), ends[:-1])
        return Batch(arrays=dict(zip(decoded.arrays, by_piece, strict=True)), failures=decoded.failures)
