"""The scores and the fate of finalists, as the page is given them. mining/scores.js puts them into words."""

import numpy as np

from lerobot_sieve.mining.matches import Matches, hundredths


def score_columns(finalists: Matches) -> dict[str, list[int | None]]:
    """Scores are whole hundredths, which pack well. `flow` is None where it had no say."""
    is_measured = ~np.isnan(finalists.flow_similarity)
    flow = hundredths(np.nan_to_num(finalists.flow_similarity))
    return {
        "quality": hundredths(finalists.quality).tolist(),
        "motion": hundredths(finalists.motion_quality).tolist(),
        "flow": np.ma.masked_array(flow, ~is_measured).tolist(),
        "respect": finalists.largest_errors.tolist(),
        "fate": finalists.fates.tolist(),
    }
