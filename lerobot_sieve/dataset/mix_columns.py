"""The columns that a mix adds, as its writer and its readers name them."""

IS_HUMAN = "sieve.is_human"
WEIGHT = "sieve.weight"
QUALITY = "sieve.quality"
CAMERA_MASK = "sieve.camera_mask"

ACTION = "action"
STATE = "observation.state"
OWN = {ACTION: "sieve.robot_action", STATE: "sieve.robot_state"}  # Where the robot's own values are kept.
MASKS = {ACTION: "sieve.action_mask", STATE: "sieve.state_mask"}  # Which values of the joined layout are real.
