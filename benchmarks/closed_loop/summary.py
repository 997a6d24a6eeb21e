"""The table and the plot."""

from pathlib import Path

import numpy as np
from scipy import stats

from .trials import METHODS

COLOURS = {"random": "#9aa3ad", "shortest": "#e0a13c", "paper": "#c8553d", "sieve": "#1f6fd0", "true labels": "#3d9970"}


def cell(results: list[dict], pool: str, keep: float, method: str) -> list[dict]:
    return [
        r for r in results if r["pool"] == pool and r["method"] == method and (r["keep"] == keep or method == "all")
    ]


def mean_and_interval(values: list[float]) -> tuple[float, float]:
    """In percent, with the half-width of Student's 95% interval."""
    half_width = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    return 100 * np.mean(values), 100 * half_width


def settings_of(results: list[dict]) -> list[tuple[str, float]]:
    return list(dict.fromkeys((r["pool"], r["keep"]) for r in results if r["method"] != "all"))


def table(results: list[dict]) -> str:
    methods = [method for method in METHODS if any(r["method"] == method for r in results)]
    lines = ["| pool | kept | " + " | ".join(methods) + " |", "|---" * (len(methods) + 2) + "|"]
    by_seed = {method: [] for method in methods}
    for pool, keep in settings_of(results):
        texts = []
        for method in methods:
            trials = cell(results, pool, keep, method)
            by_seed[method].append([trial["success"] for trial in trials])
            mean, interval = mean_and_interval(by_seed[method][-1])
            texts.append(f"{mean:.1f} ± {interval:.1f} ({np.mean([trial['frames'] for trial in trials]):.0%})")
        lines.append(f"| {pool} | {keep:.0%} | " + " | ".join(texts) + " |")
    means = ("{:.1f} ± {:.1f}".format(*mean_and_interval(np.mean(by_seed[method], axis=0))) for method in methods)
    return "\n".join([*lines, "| mean | | " + " | ".join(means) + " |"])


def plot(results: list[dict], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes, settings = figure.subplots(), settings_of(results)
    for offset, (method, colour) in enumerate(COLOURS.items()):
        cells = [[trial["success"] for trial in cell(results, *setting, method)] for setting in settings]
        if all(cells):
            means, intervals = zip(*map(mean_and_interval, cells), strict=True)
            axes.bar(
                np.arange(len(settings)) + 0.16 * (offset - 2), means, 0.15, yerr=intervals, color=colour, label=method
            )
    for at, setting in enumerate(settings):
        if everything := [trial["success"] for trial in cell(results, *setting, "all")]:
            axes.hlines(
                100 * np.mean(everything), at - 0.45, at + 0.45, "black", "dashed", label=None if at else "all data"
            )
    axes.set(ylabel="success (%)", ylim=(0, 100))
    axes.set_xticks(range(len(settings)), [f"{pool}, {keep:.0%}" for pool, keep in settings])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path, dpi=110)
