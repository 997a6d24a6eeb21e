"""Statistics of pictures, by channel, in the form that lerobot gives its own."""

from collections.abc import Iterable

import numpy as np

from lerobot_sieve.dataset.reading.camera_stats import MOMENTS, QUANTILES, Stats
from lerobot_sieve.dataset.writing.stats import SUMMARY_NAMES, FinishedStats, summarise
from lerobot_sieve.support.json_types import JsonObject

MEASURED_SIDE = 96  # lerobot thins pictures to about 150 pixels before it measures them.
QUANTILE_LEVELS = 256  # One for each value of a colour.
# How lerobot.datasets.depth_utils packs metres into 12 bits, unless the camera's info says otherwise.
DEPTH_CODES = 4095
DEPTH_DEFAULTS = {"video.depth_min": 0.01, "video.depth_max": 10.0, "video.shift": 3.5, "video.use_log": True}


def picture_stats(pictures: Iterable[np.ndarray], white: float = 255) -> Stats:
    """From (height, width, channels), or (height, width). Colour comes out on a scale of 0 to 1."""
    thinned = []
    for picture in pictures:
        step = max(1, len(picture) // MEASURED_SIDE)
        thinned.append(np.atleast_3d(picture)[::step, ::step])
    pixels = np.stack(thinned).reshape(-1, thinned[0].shape[2])
    summary = np.nan_to_num(summarise(pixels)) / white
    stats = {name: values.reshape(-1, 1, 1) for name, values in zip(SUMMARY_NAMES, summary, strict=True)}
    return stats | {"count": np.array([len(thinned)])}


def depth_of_codes(codes: np.ndarray, camera_info: JsonObject) -> np.ndarray:
    """A frame of depth video, in the unit that the camera's statistics have."""
    packing = DEPTH_DEFAULTS | {key: value for key, value in camera_info.items() if value is not None}
    nearest = packing["video.depth_min"]
    furthest = packing["video.depth_max"]
    shift = packing["video.shift"]
    share = codes / DEPTH_CODES
    if packing["video.use_log"]:
        metres = (nearest + shift) * ((furthest + shift) / (nearest + shift)) ** share - shift
    else:
        metres = nearest + share * (furthest - nearest)
    return metres if camera_info.get("depth_unit") == "m" else 1000 * metres


def with_quantiles(stored: Stats, measured: Stats) -> Stats:
    """lerobot v2 stores moments over many frames, and no quantiles."""
    return stored | {name: measured[name].clip(stored["min"], stored["max"]) for name in QUANTILES}


def pooled_camera_stats(episodes: list[Stats | None]) -> FinishedStats:
    """An episode whose camera shows filler has None, but not all do."""
    real = [stats for stats in episodes if stats]
    names = (*MOMENTS, *QUANTILES)
    stacked = {name: np.stack([stats[name] for stats in real]) for name in names}
    shares = (stacked["count"] / stacked["count"].sum())[..., None, None]
    mean = (shares * stacked["mean"]).sum(0)
    variance = (shares * (stacked["std"] ** 2 + (stacked["mean"] - mean) ** 2)).sum(0)
    total = {"min": stacked["min"].min(0), "max": stacked["max"].max(0), "mean": mean, "std": np.sqrt(variance)}
    total |= _pooled_quantiles(stacked, shares.ravel())
    for_filler = total | {"count": np.array([1])}  # Pooling this in changes nothing.
    each = {name: np.stack([(stats or for_filler)[name] for stats in episodes]) for name in names}
    return FinishedStats(total | {"count": stacked["count"].sum(0)}, each)


def _pooled_quantiles(stacked: Stats, shares: np.ndarray) -> Stats:
    """Each episode's values are taken to be spread evenly between its quantiles."""
    fractions = [0, *QUANTILES.values(), 1]
    knots = np.stack([stacked[name][:, :, 0, 0] for name in ("min", *QUANTILES, "max")], axis=-1)
    by_channel = []
    for channel_knots in np.sort(knots).swapaxes(0, 1):
        levels = np.linspace(channel_knots.min(), channel_knots.max(), QUANTILE_LEVELS)
        share_below = np.zeros(QUANTILE_LEVELS)
        for share, own_knots in zip(shares, channel_knots, strict=True):
            share_below += share * np.interp(levels, own_knots, fractions)
        by_channel.append(np.interp(list(QUANTILES.values()), share_below, levels))
    return {name: values.reshape(-1, 1, 1) for name, values in zip(QUANTILES, np.transpose(by_channel), strict=True)}
