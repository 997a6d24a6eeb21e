"""What lerobot's reader assumes and never checks. Unlike `sources`, nothing here forgives or repairs."""
