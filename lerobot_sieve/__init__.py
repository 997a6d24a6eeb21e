"""Keep the robot demonstrations that teach most, and add the human video that matches them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lerobot_sieve.dataset.verifying.verify import verify
    from lerobot_sieve.encoders.job import Encoder
    from lerobot_sieve.encoders.settings import EncoderSettings
    from lerobot_sieve.hands.settings import RobotSettings
    from lerobot_sieve.hub.push import Pushed, push
    from lerobot_sieve.mining.index import index
    from lerobot_sieve.mining.mine import mine
    from lerobot_sieve.mining.result import Mined
    from lerobot_sieve.mixing.mix import mix
    from lerobot_sieve.selection.result import Selection
    from lerobot_sieve.selection.select import select
    from lerobot_sieve.selection.settings import PaperSettings
    from lerobot_sieve.support.errors import SieveError

__version__ = "0.1.0"
__all__ = [
    "Encoder",
    "EncoderSettings",
    "Mined",
    "PaperSettings",
    "Pushed",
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
# The module that defines each name. The imports above say the same to editors and type checkers.
_HOMES = {
    "Encoder": "encoders.job",
    "EncoderSettings": "encoders.settings",
    "Mined": "mining.result",
    "PaperSettings": "selection.settings",
    "Pushed": "hub.push",
    "RobotSettings": "hands.settings",
    "Selection": "selection.result",
    "SieveError": "support.errors",
    "index": "mining.index",
    "mine": "mining.mine",
    "mix": "mixing.mix",
    "push": "hub.push",
    "select": "selection.select",
    "verify": "dataset.verifying.verify",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that `--help` and each command pay only for themselves."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = import_module(f"{__name__}.{_HOMES[name]}")
    return getattr(home, name)
