"""One dataset writer with two layouts, fed by subsets and mixes alike."""
