"""Which model describes footage."""

from dataclasses import dataclass

from lerobot_sieve.support.settings import Settings, setting

VJEPA = "facebook/vjepa2-vitl-fpc64-256"


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Settings):
    """Which V-JEPA 2 model describes the segments, and at which size. Pass it to `select` as `encoder`.

    For a model of another kind, pass an `Encoder` instead.

    Args:
        model: The Hub id of a V-JEPA 2 model, or a folder made by its `save_pretrained`.
        image_size: The side of the model's square input in pixels, from 16 to 1024. It is rounded down to a multiple
            of 16, and smaller video is never enlarged. A smaller size is faster, but changes which episodes look alike.

    Raises:
        SieveError: A keyword is unknown, or a value is of the wrong kind or out of range.
    """

    flag_prefix = "--encoder."

    model: str = setting(VJEPA, "Hub id or folder of a V-JEPA 2 model.")
    image_size: int = setting(256, "Side of the model's input. Smaller video is never enlarged.", within=(16, 1024))
