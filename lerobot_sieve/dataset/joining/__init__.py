"""Read several datasets as one. Start at join.py.

Each source is inspected on its own, since each has its own quirks. All later steps see one `Dataset`.
"""
