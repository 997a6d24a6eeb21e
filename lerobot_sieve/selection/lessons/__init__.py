"""What the report teaches about a dataset. names.py names its primitives, and gaps.py finds what to record next.

This runs for every report, so it uses numpy alone, and reads the frames of a bounded number of episodes. Nothing here
reads the ranking's order, which pins change.
"""
