"""Does `--like` find the part of a large pool that helps five demonstrations of one task?

It uses the simulator, the experts and the policy of `benchmarks.closed_loop`.
"""

import benchmarks.closed_loop  # noqa: F401  It prepares the process for MuJoCo.
