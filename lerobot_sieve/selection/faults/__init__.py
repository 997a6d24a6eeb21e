"""Find the episodes that went wrong."""
