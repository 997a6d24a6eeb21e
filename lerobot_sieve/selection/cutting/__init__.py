"""Cut episodes into segments."""
