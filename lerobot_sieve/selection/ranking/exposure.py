"""Step 4 of SIEVE: hand out the budget one episode at a time, to whatever raises exposure most.

    F = sum over features f of w_f log(1 + n_f)

where the features are primitives and transitions, and n_f is how much of f the chosen episodes hold.
The choices are nested, so one run ranks every episode and any budget is a prefix.

Gains only fall. So the best few items can be played off against each other for as long as the winner still beats what
the best of the rest had at the start, and the result is exactly the greedy one. A large play-off holds smaller ones.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

# These two change only the speed. None of the others tried was faster on 200,000 generated episodes.
MIN_CONTENDERS = 128
ITEMS_PER_CONTENDER = 16

Standing = tuple[float, int]  # An item's gain, and then minus its number. The greater one wins.
ABOVE_SPENT: Standing = (-np.inf, 1)  # A spent item gains minus infinity.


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
    everyone = _PlayOff(contenders=np.arange(len(capacity)), terms=exposure.terms_of_items, bar=ABOVE_SPENT)
    return np.fromiter(_play(everyone, exposure, turns_left=capacity.astype(np.int64)), np.int64)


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
    terms: sparse.csr_array  # (contenders, terms)
    bar: Standing  # No other item stands as high.

    def gains(self, exposure: _Exposure, turns_left: np.ndarray) -> np.ndarray:
        return np.where(turns_left[self.contenders] > 0, self.terms @ exposure.term_gains, -np.inf)

    def standing(self, at: int, gains: np.ndarray) -> Standing:
        return gains.item(at), -self.contenders.item(at)

    def among_the_best(self, gains: np.ndarray) -> "_PlayOff":
        count = max(MIN_CONTENDERS, len(gains) // ITEMS_PER_CONTENDER)
        least_gain = np.partition(gains, -count)[-count]
        is_chosen = gains > least_gain
        tied = np.flatnonzero(gains == least_gain)[: count - np.count_nonzero(is_chosen)]
        is_chosen[tied] = True
        chosen = np.flatnonzero(is_chosen)
        bar = max(self.bar, self.standing(tied[-1], gains))
        return _PlayOff(contenders=self.contenders[chosen], terms=self.terms[chosen], bar=bar)


def _play(play_off: _PlayOff, exposure: _Exposure, turns_left: np.ndarray) -> Iterator[int]:
    """Choose contenders until another item might be better. Each choice changes `exposure` and `turns_left`."""
    is_large = len(play_off.contenders) > 2 * MIN_CONTENDERS
    while True:
        gains = play_off.gains(exposure, turns_left)
        best = int(gains.argmax())
        if play_off.standing(best, gains) < play_off.bar:
            return
        if is_large:
            yield from _play(play_off.among_the_best(gains), exposure, turns_left)
        else:
            item = play_off.contenders.item(best)
            exposure.add(item)
            turns_left[item] -= 1
            yield item
