"""What a name says of a joint, however it is spelt: `kLeftHandThumb0`, `left_hand_thumb_0_joint`, `l_thumb0.pos`."""

import re
from dataclasses import astuple, dataclass, replace

from lerobot_sieve.dataset.features import FORCE_WORDS, RATE_WORDS, words
from lerobot_sieve.hands.naming import POSITION_WORDS
from lerobot_sieve.hands.recordings import FINGERS, SIDES

AXES = ("pitch", "roll", "yaw")
LIMB_OF_SEGMENT = (
    dict.fromkeys(("shoulder", "elbow", "wrist"), "arm")
    | dict.fromkeys(FINGERS, "hand")
    | dict.fromkeys(("hip", "knee", "ankle"), "leg")
)
LIMBS = ("hand", "arm", "leg", "waist", "head")  # The first wins: `arm_gripper` is a hand.
SYNONYMS = {
    "l": "left",
    "r": "right",
    "pinky": "little",
    "arms": "arm",
    "neck": "head",
    "torso": "waist",
} | dict.fromkeys(("hands", "finger", "fingers", "gripper", "ee"), "hand")
# Unitree records the Inspire thumb as bend and rotation, and its URDF calls these pitch and yaw.
THUMB_SYNONYMS = {
    "bend": "pitch",
    "flex": "pitch",
    "flexion": "pitch",
    "rot": "yaw",
    "rotate": "yaw",
    "rotation": "yaw",
    "abduction": "yaw",
}
FILLER = {"k", "q", "qpos", "pos", "position", "angle", "rad", "joint", "proximal", "observation", "state"}
NOT_AN_ANGLE = POSITION_WORDS | FORCE_WORDS | RATE_WORDS | {"dq", "tau", "tip"}
# For names that run words together, such as Unitree's `kLeftWristyaw`.
_KNOWN_WORDS = {*SIDES, *AXES, *LIMBS, *LIMB_OF_SEGMENT, *THUMB_SYNONYMS, "pinky", "joint", "finger", "k", "l", "r"}
KNOWN_WORD = re.compile("|".join(sorted(_KNOWN_WORDS, key=len, reverse=True)))


@dataclass(frozen=True)
class Place:
    """Where on the body. A part is empty if the name does not say."""

    side: str = ""
    limb: str = ""
    segment: str = ""
    axis: str = ""

    @property
    def detail(self) -> int:
        return sum(map(bool, astuple(self)))

    def is_within(self, wider: "Place") -> bool:
        return all(theirs in ("", own) for own, theirs in zip(astuple(self), astuple(wider), strict=True))

    def contradicts(self, other: "Place") -> bool:
        return any(own and theirs and own != theirs for own, theirs in zip(astuple(self), astuple(other), strict=True))

    def completed_by(self, other: "Place") -> "Place":
        return Place(*(own or theirs for own, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class JointName:
    """Two spellings of one joint are equal."""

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
    in_all = frozenset.intersection(*(name.other_words for name in names)) - NOT_AN_ANGLE
    return [replace(name, other_words=name.other_words - in_all) for name in names]


def parse_joint_name(text: str) -> JointName:
    said = {SYNONYMS.get(word, word) for word in _words(text)}
    if "thumb" in said:
        said = {THUMB_SYNONYMS.get(word, word) for word in said}
    if "elbow" in said:
        said.discard("pitch")  # One robot's elbow is another's elbow pitch.
    segment = _first_among(tuple(LIMB_OF_SEGMENT), said)
    limb = LIMB_OF_SEGMENT.get(segment) or _first_among(LIMBS, said)
    place = Place(_first_among(SIDES, said), limb, segment, _first_among(AXES, said))
    other_words = said - FILLER - set(LIMBS) - set(astuple(place))
    numbers = tuple(int(number) for number in re.findall(r"\d+", text))
    return JointName(place, frozenset(other_words), numbers)


def _words(text: str) -> list[str]:
    found = []
    for word in words(text):
        parts = KNOWN_WORD.findall(word)
        if "".join(parts) == word:
            found += parts
        else:
            found.append(word)
    return found


def _first_among(choices: tuple[str, ...], said: set[str]) -> str:
    return next((choice for choice in choices if choice in said), "")
