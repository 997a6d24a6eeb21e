"""Put the episodes in order, best first. Start reading at rankers.py, and then sieve.py.

A constant that is "set by hand" was chosen as the method was developed on the development split of
benchmarks/closed_loop. No sweep over these is recorded.
"""
