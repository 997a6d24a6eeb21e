"""The indexed human windows: in memory, on disk, and as a corpus changes."""
