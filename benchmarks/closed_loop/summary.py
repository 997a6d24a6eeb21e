"""The table and the plot. Both have a cell for each setting and method, which holds a result for each seed."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import stats

from .trials import ALL_DATA, METHODS, UNBUDGETED, Result

COLOURS = {"random": "#9aa3ad", "shortest": "#e0a13c", "paper": "#c8553d", "sieve": "#1f6fd0", "true labels": "#3d9970"}
BAR_WIDTH = 0.15
BAR_SPACING = 0.16


@dataclass(frozen=True, kw_only=True)
class Setting:
    pool: str
    keep: float


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """In percent."""

    mean: float
    margin: float  # Half the width of Student's 95% interval.

    def __str__(self) -> str:
        return f"{self.mean:.1f} ± {self.margin:.1f}"


def estimate(successes: list[float]) -> Estimate:
    margin = np.nan
    if len(successes) > 1:
        margin = stats.t.ppf(0.975, len(successes) - 1) * stats.sem(successes)
    return Estimate(mean=100 * np.mean(successes), margin=100 * margin)


def settings_of(results: list[Result]) -> list[Setting]:
    settings = [Setting(pool=result.pool, keep=result.keep) for result in results if result.method not in UNBUDGETED]
    return list(dict.fromkeys(settings))


def cell(results: list[Result], setting: Setting, method: str) -> list[Result]:
    """A method that takes no budget stands beside every budget."""
    of_method = [result for result in results if result.pool == setting.pool and result.method == method]
    if method in UNBUDGETED:
        return of_method
    return [result for result in of_method if result.keep == setting.keep]


def successes_in(results: list[Result], setting: Setting, method: str) -> list[float]:
    return [result.success for result in cell(results, setting, method)]


def table(results: list[Result]) -> str:
    settings = settings_of(results)
    tried = {result.method for result in results}
    methods = [method for method in METHODS if method in tried]
    header = ["pool", "kept", *methods]
    lines = [_table_line(header), "|---" * len(header) + "|"]
    for setting in settings:
        texts = [_cell_text(cell(results, setting, method)) for method in methods]
        lines.append(_table_line([setting.pool, f"{setting.keep:.0%}", *texts]))

    means = []
    for method in methods:
        by_setting_and_seed = [successes_in(results, setting, method) for setting in settings]
        means.append(str(estimate(np.mean(by_setting_and_seed, axis=0))))
    lines.append("| mean | " + _table_line(means))
    return "\n".join(lines)


def _cell_text(results: list[Result]) -> str:
    success = estimate([result.success for result in results])
    frames = np.mean([result.frames for result in results])
    return f"{success} ({frames:.0%})"


def _table_line(texts: list[str]) -> str:
    return f"| {' | '.join(texts)} |"


def plot(results: list[Result], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 3.4), layout="constrained")
    axes = figure.subplots()
    settings = settings_of(results)
    for place, (method, colour) in enumerate(COLOURS.items()):
        cells = [successes_in(results, setting, method) for setting in settings]
        if not all(cells):
            continue
        estimates = [estimate(successes) for successes in cells]
        centres = np.arange(len(settings)) + BAR_SPACING * (place - len(COLOURS) // 2)
        means = [found.mean for found in estimates]
        margins = [found.margin for found in estimates]
        axes.bar(centres, means, BAR_WIDTH, yerr=margins, color=colour, label=method)
    for at, setting in enumerate(settings):
        on_all_data = successes_in(results, setting, ALL_DATA)
        if on_all_data:
            label = "all data" if at == 0 else None  # Once in the legend.
            axes.hlines(100 * np.mean(on_all_data), at - 0.45, at + 0.45, "black", "dashed", label=label)
    axes.set(ylabel="success (%)", ylim=(0, 100))
    axes.set_xticks(range(len(settings)), [f"{setting.pool}, {setting.keep:.0%}" for setting in settings])
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=6, frameon=False)
    figure.savefig(path, dpi=110)
