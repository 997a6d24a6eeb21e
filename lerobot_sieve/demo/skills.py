"""The skills of the generated hands. Their numbers are made up, so that the skills differ in path, turn and grip."""

from dataclasses import dataclass
from typing import NamedTuple


class Wave(NamedTuple):
    """A motion along one axis: drift t + sine sin(2 pi f t) + cosine (cos(2 pi f t) - 1), at t seconds."""

    drift: float = 0
    sine: float = 0
    cosine: float = 0


STILL = Wave()


@dataclass(frozen=True)
class Skill:
    words: str
    frequency: float  # f, in hertz.
    curl: tuple[float, ...]  # Of each finger, from 0 to 1.
    path: tuple[Wave, Wave, Wave]  # In metres, along the palm's x, y and z.
    turn: tuple[Wave, Wave, Wave] = (STILL, STILL, STILL)  # In radians, about them.
    squeeze: tuple[float, ...] = (0, 0, 0, 0, 0)  # How far each finger's curl swings, in time with the sine.


SKILLS = {
    "wipe": Skill(
        words="wipe the table with the cloth",
        frequency=0.8,
        curl=(0.1, 0.1, 0.1, 0.1, 0.1),
        path=(Wave(sine=0.05), Wave(cosine=0.07), STILL),
    ),
    "pour": Skill(
        words="pour water from the cup",
        frequency=0.3,
        curl=(0.5, 0.5, 0.5, 0.5, 0.5),
        path=(STILL, Wave(drift=-0.07), Wave(drift=-0.03)),
        turn=(Wave(drift=-0.7), STILL, STILL),
    ),
    "pull": Skill(
        words="pull the drawer open",
        frequency=0.3,
        curl=(0.2, 0.7, 0.7, 0.7, 0.7),
        path=(Wave(drift=-0.1), STILL, STILL),
    ),
    "place": Skill(
        words="pick up the block and place it",
        frequency=0.4,
        curl=(0.4, 0.45, 0.3, 0.2, 0.15),
        path=(Wave(drift=0.04), Wave(drift=0.08), Wave(cosine=0.05)),
        squeeze=(0.2, 0.2, 0.1, 0, 0),
    ),
    "drill": Skill(
        words="drill a hole in the board",
        frequency=1.5,
        curl=(0.6, 0.4, 0.9, 0.9, 0.9),
        path=(Wave(drift=0.05), STILL, Wave(drift=0.02)),
        turn=(STILL, Wave(sine=0.25), STILL),
        squeeze=(0, 0.3, 0, 0, 0),
    ),
}
