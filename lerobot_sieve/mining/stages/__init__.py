"""The three stages of SiMDex: recall, rank and re-rank."""
