"""Learn the habits of each of the robot's values: its range, its noise, and whether it is a speed. No unit is assumed.

Unless a comment gives another source, the thresholds here were set by looking at the traces of eight public datasets.
"""
