"""Keep the robot demonstrations that teach most, and add the human video that matches them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lerobot_sieve.encoders.segments import Encoder
    from lerobot_sieve.errors import SieveError
    from lerobot_sieve.settings import EncoderSettings, PaperSettings, RobotSettings
    from lerobot_sieve.verbs.index import index
    from lerobot_sieve.verbs.mine import mine
    from lerobot_sieve.verbs.mined import Mined
    from lerobot_sieve.verbs.mix import mix
    from lerobot_sieve.verbs.push import push
    from lerobot_sieve.verbs.select import select
    from lerobot_sieve.verbs.selection import Selection
    from lerobot_sieve.verbs.verify import verify

__version__ = "0.1.0"
__all__ = [
    "Encoder",
    "EncoderSettings",
    "Mined",
    "PaperSettings",
    "RobotSettings",
    "Selection",
    "SieveError",
    "index",
    "mine",
    "mix",
    "push",
    "select",
    "verify",
]
_HOMES = {
    "Encoder": "encoders.segments",
    "Mined": "verbs.mined",
    "Selection": "verbs.selection",
    "SieveError": "errors",
} | dict.fromkeys(("EncoderSettings", "PaperSettings", "RobotSettings"), "settings")


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that `--help` and each verb pay only for themselves."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, f'verbs.{name}')}"), name)
