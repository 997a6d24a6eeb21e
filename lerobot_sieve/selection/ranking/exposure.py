"""Step 4 of SIEVE: hand out the budget one episode at a time, to whatever raises exposure most.

    F = sum over features f of w_f log(1 + n_f)

where the features are primitives and transitions, and n_f is how much of f the chosen episodes hold.
The choices are nested, so one run ranks every episode and any budget is a prefix.
"""

import numpy as np
from scipy import sparse

from lerobot_sieve.support.arrays import runs

MIN_CONTENDERS = 256


def allocate(
    amounts: sparse.csr_array, weights: np.ndarray, capacity: np.ndarray, scale: np.ndarray | None = None
) -> np.ndarray:
    """The item chosen at each step, until every item has been chosen `capacity` times. Ties go to the lowest item.

    `amounts` is (items, features), with something in every row. An item's gain is multiplied by its `scale`.

    Gains only fall. So the best few items can be played off against each other for as long as the winner
    still beats what the best of the rest had at the start, and the result is exactly the greedy one.
    """
    terms = _Terms(amounts, weights)
    left = capacity.astype(np.int64)
    scale = np.ones(len(left)) if scale is None else scale
    contender_count = max(MIN_CONTENDERS, 2 * int(len(left) ** 0.5))
    chosen: list[int] = []
    live, live_terms = np.arange(len(left)), terms.of_items
    while left.any():
        if np.count_nonzero(left) < 0.8 * len(live):
            live = np.flatnonzero(left)
            live_terms = terms.of_items[live]
        gains = np.where(left[live] > 0, live_terms @ terms.gains * scale[live], -np.inf)
        to_beat = np.partition(gains, -contender_count)[-contender_count] if len(live) > contender_count else -np.inf
        ties = np.flatnonzero(gains == to_beat)[:contender_count] if np.isfinite(to_beat) else np.zeros(0, int)
        contenders = live[np.union1d(np.flatnonzero(gains > to_beat), ties)]
        last_tie = live[ties[-1]] if len(ties) else -1
        their_terms, their_scale = terms.of_items[contenders], scale[contenders]
        retired = np.zeros(len(contenders))
        while True:
            gains = their_terms @ terms.gains * their_scale + retired
            best = gains.argmax()
            item = contenders[best]
            if gains[best] < to_beat or (gains[best] == to_beat and (item > last_tie or not left[item])):
                break
            chosen.append(item)
            terms.expose(item)
            left[item] -= 1
            retired[best] = 0 if left[item] else -np.inf
    return np.array(chosen, np.int64)


class _Terms:
    """The distinct (feature, amount) pairs, and what adding each would gain now. An item's gain is a sum of these."""

    def __init__(self, amounts: sparse.csr_array, weights: np.ndarray) -> None:
        self.amounts, self.exposure = amounts, np.zeros(len(weights))
        levels, level = np.unique(amounts.data, return_inverse=True)
        codes, term = np.unique(amounts.indices.astype(np.int64) * len(levels) + level, return_inverse=True)
        self.feature, self.amount = codes // len(levels), levels[codes % len(levels)]
        self.weight = weights[self.feature]
        self.of_items = sparse.csr_array((np.ones(len(term)), term, amounts.indptr), (amounts.shape[0], len(codes)))
        self.gains = self.weight * np.log1p(self.amount)
        edges = np.searchsorted(self.feature, np.arange(len(weights) + 1))
        self._of_feature = np.split(runs(edges[:-1], np.diff(edges)), edges[1:-1])

    def expose(self, item: int) -> None:
        row = slice(*self.amounts.indptr[item : item + 2])
        features = self.amounts.indices[row]
        self.exposure[features] += self.amounts.data[row]
        stale = np.concatenate([self._of_feature[feature] for feature in features.tolist()])
        self.gains[stale] = self.weight[stale] * np.log1p(self.amount[stale] / (1 + self.exposure[self.feature[stale]]))
