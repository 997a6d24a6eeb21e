"""What a name says of a joint, however it is spelt: `kLeftHandThumb0`, `left_hand_thumb_0_joint`, `l_thumb0.pos`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass, replace

from lerobot_sieve.dataset.features import FORCE_WORDS, RATE_WORDS, words
from lerobot_sieve.hands.naming import POSITION_WORDS
from lerobot_sieve.hands.recordings import FINGERS, SIDES

AXES = ("pitch", "roll", "yaw")
LIMBS = ("hand", "arm", "leg", "waist", "head")  # The first wins: `arm_gripper` is a hand.
LIMB_OF_SEGMENT = {
    **dict.fromkeys(("shoulder", "elbow", "wrist"), "arm"),
    **dict.fromkeys(FINGERS, "hand"),
    **dict.fromkeys(("hip", "knee", "ankle"), "leg"),
}
SYNONYMS = {
    "l": "left",
    "r": "right",
    "pinky": "little",
    "arms": "arm",
    "neck": "head",
    "torso": "waist",
    **dict.fromkeys(("hands", "finger", "fingers", "gripper", "ee"), "hand"),
}
# Unitree records the Inspire thumb as bend and rotation, and its URDF calls these pitch and yaw.
THUMB_SYNONYMS = {
    **dict.fromkeys(("bend", "flex", "flexion"), "pitch"),
    **dict.fromkeys(("rot", "rotate", "rotation", "abduction"), "yaw"),
}
FILLER = {"k", "q", "qpos", "pos", "position", "angle", "rad", "joint", "proximal", "observation", "state"}
NOT_AN_ANGLE = POSITION_WORDS | FORCE_WORDS | RATE_WORDS | {"dq", "tau", "tip"}
# For names that run words together, such as Unitree's `kLeftWristyaw`. The longest word is tried first.
KNOWN_WORDS = {*SIDES, *AXES, *LIMBS, *LIMB_OF_SEGMENT, *THUMB_SYNONYMS, "pinky", "joint", "finger", "k", "l", "r"}
ANY_KNOWN_WORD = re.compile("|".join(sorted(KNOWN_WORDS, key=len, reverse=True)))


@dataclass(frozen=True)
class Place:
    """Where on the body. A field is empty if the name does not say."""

    side: str = ""
    limb: str = ""
    segment: str = ""
    axis: str = ""

    @property
    def detail(self) -> int:
        """How many of the fields are said."""
        return sum(map(bool, astuple(self)))

    def is_within(self, wider: "Place") -> bool:
        return all(theirs in ("", own) for own, theirs in self._beside(wider))

    def contradicts(self, other: "Place") -> bool:
        return any(own and theirs and own != theirs for own, theirs in self._beside(other))

    def completed_by(self, other: "Place") -> "Place":
        return Place(
            side=self.side or other.side,
            limb=self.limb or other.limb,
            segment=self.segment or other.segment,
            axis=self.axis or other.axis,
        )

    def _beside(self, other: "Place") -> Iterator[tuple[str, str]]:
        return zip(astuple(self), astuple(other), strict=True)


@dataclass(frozen=True)
class JointName:
    """The meaning of a name. Two spellings of one joint are equal."""

    place: Place
    other_words: frozenset[str]
    numbers: tuple[int, ...]

    @property
    def stem(self) -> tuple[Place, frozenset[str]]:
        """What the joints of a numbered series share."""
        return self.place, self.other_words

    @property
    def is_blank(self) -> bool:
        return not (self.place.detail or self.other_words or self.numbers)

    @property
    def may_be_an_angle(self) -> bool:
        return not self.other_words & NOT_AN_ANGLE


def parse_joint_names(texts: list[str]) -> list[JointName]:
    """A word that all the names have, as in `main_reach` and `main_sway`, tells no joint from another."""
    names = [parse_joint_name(text) for text in texts]
    if len(names) < 2:
        return names
    in_all = frozenset.intersection(*(name.other_words for name in names))
    needless = in_all - NOT_AN_ANGLE
    return [replace(name, other_words=name.other_words - needless) for name in names]


def parse_joint_name(text: str) -> JointName:
    said = _standard_words(text)
    segment = _first_among(LIMB_OF_SEGMENT, said)
    place = Place(
        side=_first_among(SIDES, said),
        limb=LIMB_OF_SEGMENT.get(segment) or _first_among(LIMBS, said),
        segment=segment,
        axis=_first_among(AXES, said),
    )
    other_words = said - FILLER - set(LIMBS) - set(astuple(place))
    numbers = tuple(int(number) for number in re.findall(r"\d+", text))
    return JointName(place=place, other_words=frozenset(other_words), numbers=numbers)


def _standard_words(text: str) -> set[str]:
    said: set[str] = set()
    for word in words(text):
        said.update(SYNONYMS.get(part, part) for part in _split_if_run_together(word))
    if "thumb" in said:
        said = {THUMB_SYNONYMS.get(word, word) for word in said}
    if "elbow" in said:
        said.discard("pitch")  # One robot's elbow is another's elbow pitch.
    return said


def _split_if_run_together(word: str) -> list[str]:
    parts = ANY_KNOWN_WORD.findall(word)
    if "".join(parts) == word:
        return parts
    return [word]


def _first_among(choices: Iterable[str], said: set[str]) -> str:
    for choice in choices:
        if choice in said:
            return choice
    return ""
