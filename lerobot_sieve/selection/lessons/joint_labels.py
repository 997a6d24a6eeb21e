"""What the dataset calls each of the values in `Movement.positions`."""

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import channels_of, motion_columns
from lerobot_sieve.hands.naming import named_hands
from lerobot_sieve.selection.cutting.movement import Movement


def joint_labels(dataset: Dataset, movement: Movement) -> list[str] | None:
    """None unless the values outside the hands are as many as the positions, since a wrong name would mislead."""
    states, actions = motion_columns(dataset.features, dataset.modality)
    channels = [
        channel for column in states or actions for channel in channels_of(column, dataset.features, dataset.modality)
    ]
    in_a_hand = {channel for hand in named_hands(channels, dataset.robot_type) for channel in hand.channels}
    arms = [channel for channel in channels if channel not in in_a_hand and str(channel) not in movement.grippers]
    if len(arms) != movement.positions.shape[1]:
        return None
    return [channel.name or str(channel) for channel in arms]
