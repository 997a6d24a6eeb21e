"""SiMDex (arXiv 2608.04196): recall, rank and re-rank. Arrays in, arrays out."""
