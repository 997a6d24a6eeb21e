"""The columns that a mix adds, as its writer and its readers name them."""

IS_HUMAN, WEIGHT, QUALITY, CAMERA_MASK = "sieve.is_human", "sieve.weight", "sieve.quality", "sieve.camera_mask"
ACTION, STATE = "action", "observation.state"
# For each of those two: where the robot's own values are kept, and the mask of the joined layout.
OWN = {ACTION: "sieve.robot_action", STATE: "sieve.robot_state"}
MASKS = {ACTION: "sieve.action_mask", STATE: "sieve.state_mask"}
