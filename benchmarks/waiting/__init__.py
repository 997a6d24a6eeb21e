"""Does trimming train a better policy? On a Meta-World pool that is recorded as people record, and on real Push-T.

The sizes, waits and noise levels in this package define the benchmark. They were chosen by hand before any trial.
"""

import benchmarks.closed_loop  # noqa: F401  It prepares the process for MuJoCo.
