"""lerobot imports this when one of its commands starts, which registers what a co-trained checkpoint names."""

import lerobot_sieve.training.lerobot_policies
import lerobot_sieve.training.lerobot_steps  # noqa: F401
