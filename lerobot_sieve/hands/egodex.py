"""A folder of EgoDex episodes as a Corpus: `<task>/<n>.hdf5` beside `<n>.mp4`, at any depth, or zipped."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from lerobot_sieve.dataset.licences import EGODEX_LICENCE
from lerobot_sieve.dataset.provenance import provenance_of
from lerobot_sieve.dataset.recipes import Provenance
from lerobot_sieve.dataset.stores.archives import WithArchives
from lerobot_sieve.dataset.stores.file_identity import unless_unreadable
from lerobot_sieve.dataset.stores.folder import Store
from lerobot_sieve.hands.geometry import body_frame
from lerobot_sieve.hands.recordings import POINT_COUNT, SIDES, Landmarks, LeftOut, Recording
from lerobot_sieve.support.cache import digest
from lerobot_sieve.support.errors import SieveError
from lerobot_sieve.support.threads import thread_map
from lerobot_sieve.support.zipped import Zipped
from lerobot_sieve.video.clip import Span
from lerobot_sieve.video.footage import Footage, VideoFootage

FPS = 30
BY_CHECKSUM = "crc32:"  # Starts such a fingerprint. Pools and manifests store it.
MAX_FRAMES = 10**6  # Over nine hours. A damaged file may claim more than fits in memory.
# Only the wrist's confidence is used: a well-tracked wrist scores near 0.99, but its fingers about 0.5.
MIN_WRIST_CONFIDENCE = 0.5
UNREADABLE = (SieveError, OSError, LookupError, ValueError, TypeError, RuntimeError)

# EgoDex's name for each of a hand's points, after the side.
POINT_NAMES = (
    "Hand",
    "IndexFingerKnuckle",
    "LittleFingerKnuckle",
    "ThumbTip",
    "IndexFingerTip",
    "MiddleFingerTip",
    "RingFingerTip",
    "LittleFingerTip",
)
WRIST_JOINTS = ("leftHand", "rightHand")
HAND_JOINTS = tuple(side + point for side in SIDES for point in POINT_NAMES)
BODY_JOINTS = ("leftArm", "rightArm", "hip")  # An arm's joint is at its shoulder.
JOINTS = HAND_JOINTS + BODY_JOINTS


@dataclass(frozen=True)
class EgoDex:
    """An episode's name is the path of its two files, less their suffix. See Corpus for the methods."""

    files: WithArchives

    @property
    def store(self) -> Store:
        return self.files.store

    @property
    def folders(self) -> list[Path]:
        return self.store.folders

    def provenance(self) -> Provenance:
        return provenance_of(self.store.origin, EGODEX_LICENCE)

    def names(self) -> list[str]:
        return [file.removesuffix(".hdf5") for file in sorted(self.files.names) if file.endswith(".hdf5")]

    def stamp(self, name: str) -> str:
        hands = self.files.stamp(f"{name}.hdf5")
        video = self.files.stamp(f"{name}.mp4")
        return digest(hands, video).hex()

    def fingerprints(self, recorded: Mapping[str, str]) -> dict[str, str]:
        fingerprints = {}
        for name, earlier in recorded.items():
            with unless_unreadable(self.store):
                fingerprints[name] = self._fingerprint((f"{name}.hdf5", f"{name}.mp4"), earlier)
        return fingerprints

    def has_video(self, name: str) -> bool:
        return f"{name}.mp4" in self.files.names

    def read(self, names: Iterable[str]) -> Iterator[Recording | LeftOut]:
        asked = list(names)
        self.store.fetch(f"{name}.hdf5" for name in asked)  # Trouble in reaching the Hub is not a file's fault.
        # Unpacking takes half as long as reading, so one thread does it for the next files meanwhile.
        for name, file in zip(asked, thread_map(self._unpacked, asked, workers=1), strict=True):
            try:
                yield file if isinstance(file, LeftOut) else _recording(name, file)
            except UNREADABLE as error:
                yield self._left_out(name, error)

    def footage(self, rows_of: Mapping[str, np.ndarray]) -> Iterator[tuple[str, Footage | LeftOut]]:
        self.store.fetch(f"{name}.mp4" for name in rows_of)
        for name, rows in rows_of.items():
            try:
                span = Span(self.files.file(f"{name}.mp4"), int(rows.max()) + 1, FPS)
            except SieveError as error:
                yield name, LeftOut(name, str(error))
            else:
                yield name, VideoFootage(span, rows)

    def _fingerprint(self, files: tuple[str, str], earlier: str) -> str:
        """An archive lists checksums, and hashing its videos would triple the time that indexing takes."""
        is_by_checksum = earlier.startswith(BY_CHECKSUM) if earlier else all(map(self.files.is_zipped, files))
        if is_by_checksum:
            return BY_CHECKSUM + digest(*map(self.files.checksum, files)).hex()
        return digest(*map(self.files.sha256, files)).hex()

    def _unpacked(self, name: str) -> Path | bytes | LeftOut:
        """The episode's HDF5 file, or its content if it is in an archive."""
        try:
            file = self.files.file(f"{name}.hdf5")
            return file.read_bytes() if isinstance(file, Zipped) else file
        except UNREADABLE as error:
            return self._left_out(name, error)

    def _left_out(self, name: str, error: Exception) -> LeftOut:
        problem = str(error).replace(f"{self.store.root}/", "")  # A pool holds no local path.
        return LeftOut(name, f"unreadable: {problem}")


def _recording(name: str, unpacked: Path | bytes) -> Recording:
    with _opened(unpacked) as file:
        positions = np.stack([_array(file, f"transforms/{joint}")[:, :3, 3] for joint in JOINTS], axis=1)
        confidences = {}
        if b"confidences" in file.id:
            confidences = {wrist: _array(file, f"confidences/{wrist}") for wrist in WRIST_JOINTS}
        landmarks = landmarks_of(positions, confidences)
        return Recording(name=name, instruction=instruction_of(file.attrs), fps=FPS, landmarks=landmarks)


def _opened(unpacked: Path | bytes) -> h5py.File:
    if isinstance(unpacked, Path):
        return h5py.File(unpacked, "r", locking=False)
    return h5py.File(h5py.h5f.open_file_image(unpacked), "r")


def landmarks_of(positions: np.ndarray, confidences: Mapping[str, np.ndarray]) -> Landmarks:
    """`positions` is (frames, JOINTS, 3). A wrist that is not in `confidences` counts as seen throughout."""
    frame_count = len(positions)
    points = positions[:, : len(HAND_JOINTS)].reshape(frame_count, len(SIDES), POINT_COUNT, 3)

    left_shoulder, right_shoulder, hip = positions[:, len(HAND_JOINTS) :].swapaxes(0, 1)
    chest = (left_shoulder + right_shoulder) / 2
    body = body_frame(chest, left=left_shoulder - right_shoulder, up=chest - hip)

    is_seen = np.ones((frame_count, len(SIDES)), bool)
    for side, wrist in enumerate(WRIST_JOINTS):
        if wrist in confidences:
            is_seen[:, side] = confidences[wrist].reshape(frame_count) >= MIN_WRIST_CONFIDENCE
    return Landmarks(points=points, body=body, is_seen=is_seen)


def instruction_of(attributes: Mapping[str, object]) -> str:
    """Reversible tasks describe both directions, and `which_llm_description` says which one was done."""
    if _text(attributes, "which_llm_description") == "2":
        done = _text(attributes, "llm_description2")
    else:
        done = _text(attributes, "llm_description")
    return done or _text(attributes, "description") or _text(attributes, "task").replace("_", " ")


def _text(attributes: Mapping[str, object], key: str) -> str:
    """Empty if it is missing, which EgoDex also writes as the word None."""
    value = attributes.get(key, "")
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    text = str(value).strip()
    return "" if text == "None" else text


def _array(file: h5py.File, name: str) -> np.ndarray:
    """h5py's low-level calls cost a fraction of its Dataset objects, and a corpus has millions of these arrays."""
    stored = h5py.h5d.open(file.id, name.encode())
    shape = stored.shape
    if _is_kept_elsewhere(stored, file) or not _is_shape_of_frames(shape):
        raise ValueError(f"{name} must hold 1 to {MAX_FRAMES:,} frames in the file itself")
    values = np.empty(shape, np.float32)
    stored.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_FLOAT)
    return values


def _is_shape_of_frames(shape: tuple[int, ...] | None) -> bool:
    """Each frame has one number or one transform."""
    if not shape:
        return False
    return 0 < shape[0] <= MAX_FRAMES and shape[1:] in ((), (1,), (4, 4))


def _is_kept_elsewhere(stored: h5py.h5d.DatasetID, file: h5py.File) -> bool:
    """HDF5 lets an array be a link to another file, or draw its values from one."""
    if stored.fileno != file.id.fileno:
        return True
    if stored.get_offset() is not None:  # Only contiguous data in this very file has one, and it is quick to ask.
        return False
    creation = stored.get_create_plist()
    return creation.get_external_count() > 0 or creation.get_layout() == h5py.h5d.VIRTUAL
