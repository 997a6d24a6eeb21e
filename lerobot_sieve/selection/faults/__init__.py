"""Find the episodes that went wrong. Start reading at reliability.py.

The thresholds in this package were set by hand as the method was developed on the development split of
benchmarks/closed_loop, unless a comment gives another source. No sweep over them is recorded.
"""
