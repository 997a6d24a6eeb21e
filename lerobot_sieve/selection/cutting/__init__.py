"""Cut episodes into segments. Start reading at movement.py.

The thresholds in this package were chosen by hand, unless a comment gives another source, and no sweep over them is
recorded. The cases that they must get right are in tests/test_cuts.py, test_grippers.py and test_real_data.py.
"""
