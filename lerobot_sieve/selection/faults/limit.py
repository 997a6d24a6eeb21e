"""How much doubt makes a fault.

Where plain faults are rare, an odd episode is more likely a rare start than a bad one, so the limit is higher.
"""

import numpy as np

# The limits are in spreads. All were set by hand, so that the rare starts of a clean pool are not taken for faults.
CLEAN_LIMIT = 4.8  # Where no episode has a plain fault.
FLAWED_LIMIT = 3.0  # Where FLAWED_SHARE of them or more have one.
FLAWED_SHARE = 0.2
PLAIN_FAULT = 2 * FLAWED_LIMIT


def limit_for(doubt: np.ndarray) -> float:
    share_with_plain_fault = np.mean(doubt > PLAIN_FAULT)
    return float(np.interp(share_with_plain_fault, [0, FLAWED_SHARE], [CLEAN_LIMIT, FLAWED_LIMIT]))
