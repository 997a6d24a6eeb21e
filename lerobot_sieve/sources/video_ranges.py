"""Undo two known slips of v3.0 writers in where they say each episode's video lies."""

from itertools import accumulate, groupby, pairwise

from lerobot_sieve.sources.dataset import VideoRange


def repaired_ranges(ranges: list[VideoRange], files: list[str], fps: float) -> list[VideoRange]:
    """`ranges` are one camera's, in episode order; `files` are all that it has."""
    slack = 0.5 / fps
    return _restarted_in_each_file(_in_the_right_files(ranges, files, slack), slack)


def _in_the_right_files(ranges: list[VideoRange], files: list[str], slack: float) -> list[VideoRange]:
    """Time starts again in each file. If it does so exactly once per file, that overrules a file_index that repeats."""
    restarts = [video_range.file for video_range in ranges if video_range.start < slack]
    if not ranges or ranges[0].start >= slack or len(restarts) != len(files) or len(set(restarts)) == len(restarts):
        return ranges
    counts = accumulate(int(video_range.start < slack) for video_range in ranges)
    return [VideoRange(files[count - 1], old.start, old.end) for count, old in zip(counts, ranges, strict=True)]


def _restarted_in_each_file(ranges: list[VideoRange], slack: float) -> list[VideoRange]:
    """A file whose first episode starts just where the last file ended was given a running total."""
    runs = [list(run) for _, run in groupby(ranges, key=lambda video_range: video_range.file)]
    is_running_total = all(abs(later[0].start - (earlier[-1].end or 0)) < slack for earlier, later in pairwise(runs))
    if len(runs) < 2 or not is_running_total or len({run[0].file for run in runs}) < len(runs):
        return ranges
    shifts = [0.0] + [run[0].start for run in runs[1:]]
    return [
        VideoRange(old.file, old.start - shift, (old.end or 0) - shift)
        for run, shift in zip(runs, shifts, strict=True)
        for old in run
    ]
