"""Does a selection train a better policy? Record, select, train and roll out in Meta-World.

The sizes, shares and noise levels in this package define the benchmark. They were chosen by hand, and no tuning of
them is recorded. Changing one, or the order of any random draws, changes the table in the docs.
"""

import os
import sys

# MuJoCo reads these when it is imported. Each worker process gets one core.
os.environ.setdefault("MUJOCO_GL", "osmesa")
os.environ.setdefault("LP_NUM_THREADS", "0")

# Triton and OSMesa each bring an LLVM, and loading both crashes the process.
sys.modules["triton"] = None
