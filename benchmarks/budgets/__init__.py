"""Does the default budget ever harm a policy, and does half of the data do? On flawed, small and real pools."""

import benchmarks.closed_loop  # noqa: F401  It prepares the process for MuJoCo.
