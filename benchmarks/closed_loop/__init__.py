"""Does a selection train a better policy? Record, select, train and roll out in Meta-World."""

import os
import sys

# MuJoCo reads these when it is imported. Each worker process gets one core.
os.environ.setdefault("MUJOCO_GL", "osmesa")
os.environ.setdefault("LP_NUM_THREADS", "0")

# Triton and OSMesa each bring an LLVM, and loading both crashes the process.
sys.modules["triton"] = None
