"""`lerobot-sieve train`: every flag is lerobot-train's own."""

from importlib.metadata import version

from lerobot_sieve.support.errors import SieveError, require

LEROBOT_SERIES = "0.7."  # As the extra `train` has it.


def run(arguments: list[str]) -> None:
    require("lerobot", "Training")
    installed = version("lerobot")
    if not installed.startswith(LEROBOT_SERIES):
        raise SieveError(f"Training needs lerobot {LEROBOT_SERIES}x, not {installed}. Install lerobot-sieve[train].")
    require("accelerate", "Training", "train")
    from lerobot_sieve.training.lerobot_trainer import train

    train(arguments)
