"""What `select` does only for several sources. dataset/joining/ makes one dataset of them.

duplicates.py leaves out what appears twice, lighting.py keeps a new sitting from looking novel, and gains.py says what
each source adds.
"""
