"""A folder of EgoDex episodes: `<task>/<n>.hdf5` beside `<n>.mp4`, at any depth."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from lerobot_sieve.dataset.licences import EGODEX_LICENCE
from lerobot_sieve.dataset.stores.file_identity import sha256_of, stamp_of, unless_unreadable
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.recordings import SIDES, Landmarks, LeftOut, Recording, body_frame
from lerobot_sieve.support.cache import digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.video.clip import Span
from lerobot_sieve.video.footage import Footage, VideoFootage

FPS = 30
MAX_FRAMES = 10**6
# Only the wrist's confidence is used: a well-tracked wrist scores near 0.99, but its fingers about 0.5.
MIN_WRIST_CONFIDENCE = 0.5
HAND_JOINTS = (
    "Hand",
    "IndexFingerKnuckle",
    "LittleFingerKnuckle",
    "ThumbTip",
    *(f"{name}FingerTip" for name in ("Index", "Middle", "Ring", "Little")),
)
BODY_JOINTS = ("leftArm", "rightArm", "hip")  # An arm's joint is at its shoulder.
JOINTS = (*(side + joint for side in SIDES for joint in HAND_JOINTS), *BODY_JOINTS)


def landmarks_of(positions: np.ndarray, confidence_of: Callable[[str], np.ndarray | None]) -> Landmarks:
    """`positions` is (frames, JOINTS, 3)."""
    left, right, hip = positions[:, -len(BODY_JOINTS) :].transpose(1, 0, 2)
    is_seen = np.ones((len(positions), 2), bool)
    for at, side in enumerate(SIDES):
        if (confidence := confidence_of(f"{side}Hand")) is not None:
            is_seen[:, at] = confidence.reshape(len(positions)) >= MIN_WRIST_CONFIDENCE
    points = positions[:, : -len(BODY_JOINTS)].reshape(len(positions), 2, len(HAND_JOINTS), 3)
    return Landmarks(points, body_frame((left + right) / 2, left - right, (left + right) / 2 - hip), is_seen)


def instruction_of(attributes: Mapping[str, Any]) -> str:
    """Reversible tasks describe both directions, and `which_llm_description` says which one was done."""

    def text(key: str) -> str:
        value = attributes.get(key, "")
        value = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
        return "" if value == "None" else value

    done = "llm_description2" if text("which_llm_description") == "2" else "llm_description"
    return text(done) or text("description") or text("task").replace("_", " ")


@dataclass(frozen=True)
class EgoDex:
    store: Store

    @property
    def folders(self) -> list[Path]:
        return self.store.folders

    def provenance(self) -> dict[str, Any]:
        return asdict(self.store.origin) | {"licence": EGODEX_LICENCE}

    def names(self) -> list[str]:
        return [name.removesuffix(".hdf5") for name in sorted(self.store.names) if name.endswith(".hdf5")]

    def stamp(self, name: str) -> str:
        return digest(stamp_of(self.store, f"{name}.hdf5"), stamp_of(self.store, f"{name}.mp4")).hex()

    def fingerprints(self, names: Sequence[str]) -> dict[str, str]:
        found = {}
        for name in names:
            with unless_unreadable(self.store):
                found[name] = digest(sha256_of(self.store, f"{name}.hdf5"), sha256_of(self.store, f"{name}.mp4")).hex()
        return found

    def has_video(self, name: str) -> bool:
        return f"{name}.mp4" in self.store.names

    def read(self, names: Iterable[str]) -> Iterator[Recording | LeftOut]:
        asked = list(names)
        self.store.fetch(f"{name}.hdf5" for name in asked)  # Trouble in reaching the Hub is not a file's fault.
        for name in asked:
            try:
                yield self._recording(name)
            except (SieveError, OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
                yield LeftOut(name, f"unreadable: {str(error).replace(f'{self.store.root}/', '')}")

    def footage(self, rows_of: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Footage | LeftOut]]:
        self.store.fetch(f"{name}.mp4" for name in rows_of)
        for name, rows in rows_of.items():
            try:
                yield name, VideoFootage(Span(self.store.path(f"{name}.mp4"), int(rows.max()) + 1, FPS), rows)
            except SieveError as error:
                yield name, LeftOut(name, str(error))

    def _recording(self, name: str) -> Recording:
        with h5py.File(self.store.path(f"{name}.hdf5"), "r", locking=False) as file:
            positions = np.stack([_array(file, f"transforms/{joint}")[:, :3, 3] for joint in JOINTS], axis=1)
            has_confidences = b"confidences" in file.id
            landmarks = landmarks_of(
                positions, lambda joint: _array(file, f"confidences/{joint}") if has_confidences else None
            )
            return Recording(name, instruction_of(file.attrs), FPS, landmarks)


def _array(file: h5py.File, name: str) -> np.ndarray:
    """h5py's low-level calls cost a fraction of its Dataset objects, and a corpus has millions of these arrays."""
    stored = h5py.h5d.open(file.id, name.encode())
    shape = stored.shape
    # Contiguous data in this very file has an offset. Anything else may be kept in, or linked to, another file.
    is_foreign = stored.fileno != file.id.fileno or (stored.get_offset() is None and _is_kept_elsewhere(stored))
    if is_foreign or not shape or not 0 < shape[0] <= MAX_FRAMES or shape[1:] not in ((), (1,), (4, 4)):
        raise ValueError(f"{name} must hold 1 to {MAX_FRAMES:,} frames in the file itself")
    values = np.empty(shape, np.float32)
    stored.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_FLOAT)
    return values


def _is_kept_elsewhere(stored: h5py.h5d.DatasetID) -> bool:
    creation = stored.get_create_plist()
    return creation.get_external_count() > 0 or creation.get_layout() == h5py.h5d.VIRTUAL
