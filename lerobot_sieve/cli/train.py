"""`lerobot-sieve train`: every flag is lerobot-train's own."""

from lerobot_sieve.support.errors import require


def run(arguments: list[str]) -> None:
    require("lerobot", "Training")
    require("accelerate", "Training", "train")
    from lerobot_sieve.training.lerobot_trainer import train

    train(arguments)
