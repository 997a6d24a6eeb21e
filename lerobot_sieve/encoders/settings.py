"""What describes footage."""

from dataclasses import dataclass

from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.settings import Settings, setting

THUMBNAILS = "thumbnails"
VJEPA = "facebook/vjepa2-vitl-fpc64-256"
VJEPA_IMAGE_SIZE = 256  # The size that it was trained at.


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Settings):
    """Whether thumbnails or a V-JEPA 2 model describe the segments. Pass it to `select` as `encoder`.

    For a model of another kind, pass an `Encoder` instead.

    Args:
        model: "thumbnails", the Hub id of a V-JEPA 2 model, or a folder made by its `save_pretrained`. Unset, it is
            facebook/vjepa2-vitl-fpc64-256 for method="paper" or if `image_size` is given, and else thumbnails.
        image_size: The side of the model's square input in pixels, from 16 to 1024. Unset, 256. It is rounded down to
            a multiple of 16, and smaller video is never enlarged. A smaller size is faster, but changes which episodes
            look alike.

    Raises:
        SieveError: A keyword is unknown, or a value is of the wrong kind or out of range.
    """

    flag_prefix = "--encoder."

    model: str | None = setting(
        None, "thumbnails, or the Hub id or folder of a V-JEPA 2 model. Unset, V-JEPA 2 only with --method=paper."
    )
    image_size: int | None = setting(
        None, "Use V-JEPA 2 with an input of this side, in place of 256. Video is never enlarged.", within=(16, 1024)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model == THUMBNAILS and self.image_size is not None:
            raise SieveError("--encoder.image_size is for a V-JEPA 2 model. Thumbnails have one size, so leave it out.")

    def model_for(self, method: str) -> str:
        if self.model is not None:
            return self.model
        return VJEPA if method == "paper" or self.image_size is not None else THUMBNAILS
