"""Take the needless waits off the ends of episodes. Start reading at trim.py.

Unless a comment gives another source, the thresholds here were set by looking at the cuts on the traces of eight
public datasets and of the development pool of benchmarks/waiting.
"""
