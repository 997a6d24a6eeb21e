"""The three stages of SiMDex: recall, rank and re-rank. cascade.py runs the first two."""
