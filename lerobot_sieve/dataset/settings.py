"""The formats that can be written, and the settings of `verify`."""

from dataclasses import dataclass

from lerobot_sieve.support.settings import Settings, setting

FORMATS = ("v3.0", "v2.1")


@dataclass(frozen=True, kw_only=True)
class VerifySettings(Settings):
    """How thorough `verify` is: `sample` trades certainty for time. `lerobot-sieve verify --help` describes it."""

    sample: bool = setting(False, "Decode only a sample of the frames. Quicker, but damage elsewhere goes unseen.")
