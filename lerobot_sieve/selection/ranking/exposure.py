"""Step 4 of SIEVE: hand out the budget one episode at a time, to whatever raises exposure most.

    F = sum over features f of w_f log(1 + n_f)

where the features are primitives and transitions, and n_f is how much of f the chosen episodes hold.
The choices are nested, so one run ranks every episode and any budget is a prefix.

Gains only fall. So the best few items can be played off against each other for as long as the winner still beats what
the best of the rest had at the start, and the result is exactly the greedy one.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

# These two change only the speed. They were chosen by hand.
MIN_CONTENDERS = 256
MIN_LIVE_SHARE = 0.8  # Spent items stay in the matrix until fewer than this share of its rows are live.


def allocate(
    amounts: sparse.csr_array, weights: np.ndarray, capacity: np.ndarray, scale: np.ndarray | None = None
) -> np.ndarray:
    """The item chosen at each step, until all are spent. Ties go to the lowest item.

    Args:
        amounts: (items, features): how much of each feature an item holds. Every row has something in it.
        weights: (features,)
        capacity: (items,): how many times each item can be chosen.
        scale: (items,): what each item's gain is multiplied by. Unset, 1.
    """
    exposure = _Exposure(amounts, weights, np.ones(len(capacity)) if scale is None else scale)
    turns_left = capacity.astype(np.int64)
    contender_count = max(MIN_CONTENDERS, 2 * int(len(capacity) ** 0.5))
    items = np.arange(len(capacity))
    terms_of_items = exposure.terms_of_items
    chosen: list[int] = []
    while turns_left.any():
        if np.count_nonzero(turns_left) < MIN_LIVE_SHARE * len(items):
            items = np.flatnonzero(turns_left)
            terms_of_items = exposure.terms_of_items[items]
        gains = terms_of_items @ exposure.term_gains
        gains[turns_left[items] == 0] = -np.inf
        play_off = _play_off_among(items, gains, contender_count)
        chosen += _play(play_off, exposure, turns_left)
    return np.array(chosen, np.int64)


class _Exposure:
    """What the chosen items hold so far, and what adding to that would gain.

    A term is a distinct pair of a feature and an amount. An item gains its scale times the sum of its terms' gains.
    """

    def __init__(self, amounts: sparse.csr_array, weights: np.ndarray, scale: np.ndarray) -> None:
        self._amounts = amounts
        self._held = np.zeros(len(weights))

        levels = np.unique(amounts.data)
        code_of_entry = amounts.indices.astype(np.int64) * len(levels) + levels.searchsorted(amounts.data)
        codes = np.unique(code_of_entry)
        term_of_entry = codes.searchsorted(code_of_entry)
        self._term_features = codes // len(levels)  # Ascending.
        self._term_amounts = levels[codes % len(levels)]
        self._term_weights = weights[self._term_features]
        first_terms = np.searchsorted(self._term_features, np.arange(len(weights)))
        self._terms_of_feature = np.split(np.arange(len(codes)), first_terms[1:])

        scales = np.repeat(scale, np.diff(amounts.indptr))
        self.terms_of_items = sparse.csr_array((scales, term_of_entry, amounts.indptr), (amounts.shape[0], len(codes)))
        self.term_gains = self._term_weights * np.log1p(self._term_amounts)

    def add(self, item: int) -> None:
        entries = slice(self._amounts.indptr[item], self._amounts.indptr[item + 1])
        features = self._amounts.indices[entries]
        self._held[features] += self._amounts.data[entries]
        stale = np.concatenate([self._terms_of_feature[feature] for feature in features.tolist()])
        held = self._held[self._term_features[stale]]
        self.term_gains[stale] = self._term_weights[stale] * np.log1p(self._term_amounts[stale] / (1 + held))


@dataclass(frozen=True, kw_only=True)
class _PlayOff:
    contenders: np.ndarray  # Items, ascending.
    gain_to_beat: float  # No other item gains more.
    last_to_win_a_tie: int  # Any other item that gains exactly that much is higher than this one.


def _play_off_among(items: np.ndarray, gains: np.ndarray, contender_count: int) -> _PlayOff:
    is_live = gains > -np.inf
    if len(items) <= contender_count or np.count_nonzero(is_live) < contender_count:
        return _PlayOff(contenders=items[is_live], gain_to_beat=-np.inf, last_to_win_a_tie=-1)
    gain_to_beat = np.partition(gains, -contender_count)[-contender_count]
    better = np.flatnonzero(gains > gain_to_beat)
    tied = np.flatnonzero(gains == gain_to_beat)[:contender_count]
    contenders = items[np.union1d(better, tied)]
    return _PlayOff(contenders=contenders, gain_to_beat=gain_to_beat, last_to_win_a_tie=items[tied[-1]])


def _play(play_off: _PlayOff, exposure: _Exposure, turns_left: np.ndarray) -> list[int]:
    """Choose contenders until another item might be better. Each choice changes `exposure` and `turns_left`."""
    contenders = play_off.contenders
    their_terms = exposure.terms_of_items[contenders]
    barred = np.zeros(len(contenders))  # Minus infinity once spent.
    chosen: list[int] = []
    while True:
        gains = their_terms @ exposure.term_gains + barred
        best = gains.argmax()
        item = contenders[best]
        if gains[best] < play_off.gain_to_beat:
            return chosen
        if gains[best] == play_off.gain_to_beat and item > play_off.last_to_win_a_tie:
            return chosen
        chosen.append(item)
        exposure.add(item)
        turns_left[item] -= 1
        if not turns_left[item]:
            barred[best] = -np.inf
