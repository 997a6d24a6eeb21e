"""Does trimming train a better policy? On a Meta-World pool that is recorded as people record, and on real Push-T.

The sizes, waits and noise levels in this package define the benchmark. They were chosen by hand. The settling
before each episode, the share of a chunk that is acted on, and the policies' outputs were settled on the development
split.
"""

import benchmarks.closed_loop  # noqa: F401  It prepares the process for MuJoCo.
