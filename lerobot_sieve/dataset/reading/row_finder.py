"""Find each episode's rows, in whichever file and order they really lie."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from lerobot_sieve.dataset.episodes import Dataset, Episode
from lerobot_sieve.dataset.reading.scans import Scan, scan_file
from lerobot_sieve.support.errors import SieveError, abridged
from lerobot_sieve.support.progress import track
from lerobot_sieve.support.threads import thread_map

GRID_TOLERANCE = 1e-4  # lerobot's own, in seconds.
FLOAT32_PRECISION = 1e-7


class RowFinder:
    """Making one scans the data files of the dataset's episodes."""

    def __init__(self, dataset: Dataset) -> None:
        self.scans: dict[str, Scan] = {}
        self.files_with: dict[int, list[str]] = defaultdict(list)  # By episode index.
        self._dataset = dataset
        self._unreadable: dict[str, SieveError] = {}
        self._listed_in: dict[str, list[Episode]] = defaultdict(list)
        for episode in dataset.listed:
            self._listed_in[episode.data_file].append(episode)
        self._scan({episode.data_file for episode in dataset.episodes})
        self._scan(self._other_files_worth_reading())

    def located(self, episode: Episode) -> Episode:
        """With its true file, length, rows and timestamps. Raises SieveError if it is broken."""
        file = self._file_of(episode)
        if file in self._unreadable:
            raise self._unreadable[file]
        scan = self.scans[file]
        rows = _in_frame_order(self._rows_of(episode, scan), scan, file, episode.index)
        is_one_run = (np.diff(rows) == 1).all()
        return replace(
            episode,
            length=len(rows),
            data_file=file,
            rows=range(rows[0], rows[-1] + 1) if is_one_run else rows,
            times=_times_off_the_grid(rows, scan, self._dataset.fps),
        )

    def _scan(self, files: set[str]) -> None:
        if not files:
            return
        names = sorted(files)
        self._dataset.store.fetch(names)
        scans = track(thread_map(self._scan_or_note, names), "Checking rows", len(names))
        for name, scan in zip(names, scans, strict=True):
            if scan is None:
                continue
            self.scans[name] = scan
            for index in scan.rows_of:
                self.files_with[index].append(name)

    def _scan_or_note(self, name: str) -> Scan | None:
        try:
            return scan_file(self._dataset.store, name, self._listed_in.get(name, []))
        except SieveError as error:
            self._unreadable[name] = error
            return None

    def _other_files_worth_reading(self) -> set[str]:
        """Those that no entry names may hold unlisted episodes. If an entry is wrong, its rows could be in any."""
        template = self._dataset.data_template
        if template is None:
            return set()
        stored = set(filter(template.pattern().fullmatch, self._dataset.store.names))
        unread = stored - self.scans.keys() - self._unreadable.keys()
        if all(map(self._is_as_listed, self._dataset.episodes)):
            return unread - self._listed_in.keys()
        return unread

    def _is_as_listed(self, episode: Episode) -> bool:
        scan = self.scans.get(episode.data_file)
        if scan is None or not scan.rows_of:
            return False
        return len(scan.rows_of.get(episode.index, ())) == episode.length

    def _file_of(self, episode: Episode) -> str:
        found = self.files_with.get(episode.index, [])
        if self._dataset.data_template is None or self._is_as_listed(episode) or not found:
            return episode.data_file
        if len(found) > 1:
            raise SieveError(f"{abridged(found)} each hold rows of episode {episode.index}")
        return found[0]

    def _rows_of(self, episode: Episode, scan: Scan) -> np.ndarray:
        has_a_file_to_itself = self._dataset.data_template is None and len(scan.rows_of) < 2
        if has_a_file_to_itself:  # The file's name then outranks its episode column, which may be stale.
            return np.arange(scan.row_count)
        return scan.rows_of.get(episode.index, np.zeros(0, int))


def _in_frame_order(rows: np.ndarray, scan: Scan, file: str, index: int) -> np.ndarray:
    if not len(rows):
        raise SieveError(f"{file} has no rows of episode {index}")
    if "frame_index" not in scan.standard:
        return rows
    frames = scan.standard["frame_index"][rows]
    if frames.min() == frames.max():  # The column was never filled in.
        return rows
    order = np.argsort(frames, kind="stable")
    if not np.diff(frames[order]).all():
        raise SieveError(f"{file} repeats a frame_index in episode {index}")
    return rows[order]


def _times_off_the_grid(rows: np.ndarray, scan: Scan, fps: float) -> np.ndarray | None:
    if "timestamp" not in scan.standard:
        return None
    times = scan.standard["timestamp"][rows].astype(float)
    grid = np.arange(len(rows)) / fps
    is_on_grid = np.abs(times - grid) < GRID_TOLERANCE + grid * FLOAT32_PRECISION
    return None if is_on_grid.all() else times
