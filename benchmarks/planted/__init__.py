"""Plant faults in real episodes, and count how many `select` finds, and how many untouched episodes it accuses.

The sizes of the faults define the benchmark. They were chosen by hand before any was tried.
"""
