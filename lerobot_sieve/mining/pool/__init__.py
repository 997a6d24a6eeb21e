"""The indexed human windows: in memory (pool.py), on disk (files.py), and as their corpus changes (changes.py)."""
