"""Two known slips of v3.0 writers in where they say each episode's video lies."""

from dataclasses import replace
from itertools import accumulate, compress, groupby, pairwise

from lerobot_sieve.dataset.episodes import VideoRange


def repaired_ranges(ranges: list[VideoRange], files: list[str], fps: float) -> list[VideoRange]:
    """`ranges` are one camera's, in episode order; `files` are all that it has."""
    slack = 0.5 / fps
    ranges = _in_the_right_files(ranges, files, slack)
    if _look_like_a_running_total(ranges, slack):  # Only the files can tell whether their clocks run on too.
        return [replace(video_range, may_be_running_total=True) for video_range in ranges]
    return ranges


def _in_the_right_files(ranges: list[VideoRange], files: list[str], slack: float) -> list[VideoRange]:
    """Time starts again in each file. If it does so exactly once per file, that overrules a file_index that repeats."""
    is_restart = [abs(video_range.start) < slack for video_range in ranges]
    restarted_files = [video_range.file for video_range in compress(ranges, is_restart)]
    restarts_once_a_file = bool(ranges) and is_restart[0] and len(restarted_files) == len(files)
    if not restarts_once_a_file or len(set(restarted_files)) == len(restarted_files):
        return ranges
    moved = [replace(old, file=files[count - 1]) for count, old in zip(accumulate(is_restart), ranges, strict=True)]
    for earlier, later in pairwise(moved):
        if earlier.file == later.file and later.start < (earlier.end or 0) - slack:
            return ranges
    return moved


def _look_like_a_running_total(ranges: list[VideoRange], slack: float) -> bool:
    """Each file's first episode starts just where the file before ended."""
    runs = [list(run) for _, run in groupby(ranges, key=lambda video_range: video_range.file)]
    if len(runs) < 2 or len({run[0].file for run in runs}) < len(runs):
        return False
    return all(abs(later[0].start - (earlier[-1].end or 0)) < slack for earlier, later in pairwise(runs))
