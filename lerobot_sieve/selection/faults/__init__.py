"""Find the episodes that went wrong.

screening/ finds the faults that need no peers. reliability.py then compares the other episodes with their peers.

Unless a comment gives another source, the thresholds in this package were set by hand on the development pools of the
benchmarks and on eight public datasets, both as they are and with faults planted in them.
"""
