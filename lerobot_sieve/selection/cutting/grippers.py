"""Choose a dataset's grippers: those that were asked for, or else by their names, or else by their values' shape."""

from dataclasses import dataclass

import numpy as np

from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.hands.naming import Hand, asked_hand, named_hands
from lerobot_sieve.selection.cutting.idle import is_idle
from lerobot_sieve.selection.cutting.traces import Gripper, gripper_of
from lerobot_sieve.selection.cutting.unnamed import grippers_by_shape
from lerobot_sieve.support.errors import SieveError


@dataclass(frozen=True, kw_only=True)
class FoundGrippers:
    grippers: list[Gripper]  # Those to cut by.
    hands: list[Hand]  # Every hand that was recognised, idle or not, in the action or the state.

    def is_hand(self, motion: Motion) -> np.ndarray:
        """(channels,)"""
        in_a_hand = {channel for hand in self.hands for channel in hand.channels}
        return np.array([channel in in_a_hand for channel in motion.channels], bool)


def find_grippers(motion: Motion, robot_type: str | None, asked: list[str] | None) -> FoundGrippers:
    """Actions are tried before states: a command is cleaner than a measured opening, which depends on what is held."""
    actions = [channel for channel, is_action in zip(motion.channels, motion.is_action, strict=True) if is_action]
    states = [channel for channel in motion.channels if channel not in actions]
    action_hands = named_hands(actions, robot_type)
    state_hands = named_hands(states, robot_type)
    named = action_hands + state_hands

    if asked is not None:
        asked_hands = [asked_hand(entry, actions + states) for entry in asked if entry.lower() != "none"]
        grippers = [gripper_of(hand, motion) for hand in asked_hands]
        return FoundGrippers(grippers=grippers, hands=asked_hands + named)

    if named:
        grippers = _in_use(action_hands, motion) or _in_use(state_hands, motion)
        return FoundGrippers(grippers=grippers, hands=named)

    _refuse_unplaced_hands(motion)
    grippers = grippers_by_shape(actions, motion) or grippers_by_shape(states, motion)
    return FoundGrippers(grippers=grippers, hands=[gripper.hand for gripper in grippers])


def _in_use(hands: list[Hand], motion: Motion) -> list[Gripper]:
    grippers = [gripper_of(hand, motion) for hand in hands]
    return [gripper for gripper in grippers if not is_idle(gripper, grippers, motion)]


def _refuse_unplaced_hands(motion: Motion) -> None:
    """Names that mention a hand but do not line up with the values would only mislead a guess."""
    for column, names in motion.miscounted_names.items():
        as_named = [Channel(column, position, name) for position, name in enumerate(names)]
        if named_hands(as_named, None):
            width = sum(channel.column == column for channel in motion.channels)
            raise SieveError(
                f"{column} has {width} values but {len(names)} names, so its hands cannot be placed. "
                f"Correct meta/info.json, or pass one range a hand, as in --gripper=[{column}:0-{width - 1}]."
            )
