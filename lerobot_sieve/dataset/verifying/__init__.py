"""`verify`: what lerobot's reader assumes and never checks. Unlike reading, nothing here forgives or repairs."""
