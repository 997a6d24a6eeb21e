"""Rank episodes. Arrays in, arrays out, and no I/O."""
