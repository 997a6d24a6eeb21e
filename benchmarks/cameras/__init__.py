"""What does selecting need from the camera? Each way to describe segments chooses from the same pools.

It uses the simulator, the experts and the policy of `benchmarks.closed_loop`.
"""

import benchmarks.closed_loop  # noqa: F401  It prepares the process for MuJoCo.
