"""What a method decides, for every budget at once."""

import io
from dataclasses import dataclass, field, fields

import numpy as np


def _nothing() -> np.ndarray:
    return np.zeros(0, np.int64)


@dataclass(frozen=True)
class Ranking:
    """Episodes are known here by position. The baselines give only `order`."""

    order: np.ndarray  # Best first.
    scores: dict[str, np.ndarray] = field(default_factory=dict)
    primitives: np.ndarray = field(default_factory=_nothing)  # (segments,)
    buckets: np.ndarray = field(default_factory=_nothing)  # Equal for episodes of one pattern.
    k_curve: np.ndarray = field(default_factory=_nothing)
    places: np.ndarray = field(default_factory=_nothing)  # (episodes, 2), on a map.
    stand_ins: np.ndarray = field(default_factory=_nothing)  # See neighbourhoods.stand_ins.

    @property
    def ranks(self) -> np.ndarray:
        return np.argsort(self.order)

    def to_bytes(self) -> bytes:
        arrays = {spec.name: getattr(self, spec.name) for spec in fields(self) if spec.name != "scores"}
        file = io.BytesIO()
        np.savez(
            file, allow_pickle=False, **arrays, **{f"scores.{name}": values for name, values in self.scores.items()}
        )
        return file.getvalue()

    @staticmethod
    def from_bytes(data: bytes) -> "Ranking":
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        scores = {name.removeprefix("scores."): arrays.pop(name) for name in list(arrays) if name.startswith("scores.")}
        return Ranking(scores=scores, **arrays)


def pinned_first(order: np.ndarray, pinned: np.ndarray) -> np.ndarray:
    return order[np.argsort(~np.isin(order, pinned), kind="stable")]
