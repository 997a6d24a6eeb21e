"""Which model describes footage."""

from dataclasses import dataclass

from lerobot_sieve.support.settings import Settings, setting

VJEPA = "facebook/vjepa2-vitl-fpc64-256"


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Settings):
    flag_prefix = "--encoder."

    model: str = setting(VJEPA, "Hub id or folder of a V-JEPA 2 model.")
    image_size: int = setting(256, "Side of the model's input. Smaller video is never enlarged.", within=(16, 1024))
