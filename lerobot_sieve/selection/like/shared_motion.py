"""Which of a target's joints are those of the sources, if any are."""

from dataclasses import dataclass

from lerobot_sieve.dataset.episodes import Dataset
from lerobot_sieve.dataset.features import Channel
from lerobot_sieve.dataset.joining.agreement import is_one_robot
from lerobot_sieve.dataset.joining.units import difference, scale_of
from lerobot_sieve.dataset.reading.motion import Motion
from lerobot_sieve.selection.joints.sample import SAMPLED_EPISODES
from lerobot_sieve.support.progress import say


@dataclass(frozen=True, kw_only=True)
class SharedJoints:
    """The positions of the same channels in each motion."""

    in_sources: list[int]
    in_target: list[int]

    def together(self, sources: Motion, target: Motion) -> Motion:
        """The sources' episodes and then the target's, in these channels."""
        return sources.of_channels(self.in_sources).followed_by(target.of_channels(self.in_target))


@dataclass(frozen=True, kw_only=True)
class Recording:
    dataset: Dataset
    motion: Motion


def shared_joints(sources: Recording, target: Recording, same_units: bool) -> SharedJoints | None:
    """None, with a note of why, if the two motions cannot be compared."""
    if not sources.motion.channels:
        return None
    if not is_one_robot(sources.dataset.robot_type, target.dataset.robot_type):
        return _not_compared(f"its robot is {target.dataset.robot_type}, not {sources.dataset.robot_type}")
    counterparts = {at: _counterpart(channel, sources, target) for at, channel in enumerate(sources.motion.channels)}
    found = {ours: theirs for ours, theirs in counterparts.items() if theirs is not None}
    if not found:
        return _not_compared("it has none of the sources' joints")

    sample = sources.motion.of_episodes(sources.motion.sampled(SAMPLED_EPISODES)).of_channels(list(found))
    other_units = difference(scale_of(target.motion.of_channels(list(found.values()))), scale_of(sample), sample)
    if other_units and not same_units:
        return _not_compared(f"its units differ: {other_units}")
    return SharedJoints(in_sources=list(found), in_target=list(found.values()))


def _counterpart(channel: Channel, sources: Recording, target: Recording) -> int | None:
    """By name where both name their values, and otherwise by position in a column of the same width."""
    theirs = target.dataset.features.get(channel.column)
    if theirs is None:
        return None
    ours = sources.dataset.features[channel.column]
    names = theirs.value_names
    if names and ours.value_names and names != ours.value_names:
        position = names.index(channel.name) if channel.name in names else None
    else:
        position = channel.position if ours.width == theirs.width else None
    place_of: dict[object, int] = {(one.column, one.position): at for at, one in enumerate(target.motion.channels)}
    return place_of.get((channel.column, position))


def _not_compared(reason: str) -> SharedJoints | None:
    say(f"Its motion is not compared, because {reason}.")
    return None
