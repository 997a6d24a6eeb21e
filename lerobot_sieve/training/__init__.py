"""Train on a mix. What is exported here needs torch but not lerobot."""

from lerobot_sieve.training.dataset import MixDataset
from lerobot_sieve.training.driving import RobotAdapter, robot_action
from lerobot_sieve.training.loss import masked_flow_matching_loss
from lerobot_sieve.training.sampler import WeightedSampler

__all__ = ["MixDataset", "RobotAdapter", "WeightedSampler", "masked_flow_matching_loss", "robot_action"]
