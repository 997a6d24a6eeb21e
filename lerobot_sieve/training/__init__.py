"""Train on a mix. What is exported here needs torch but not lerobot."""

import sys

from lerobot_sieve.training.dataset import MixDataset
from lerobot_sieve.training.driving import RobotAdapter, robot_action
from lerobot_sieve.training.loss import masked_flow_matching_loss
from lerobot_sieve.training.sampler import WeightedSampler

if "lerobot" in sys.modules:  # The program may be about to load a checkpoint, whose steps must be registered.
    import lerobot_sieve.training.lerobot_steps  # noqa: F401

__all__ = ["MixDataset", "RobotAdapter", "WeightedSampler", "masked_flow_matching_loss", "robot_action"]
