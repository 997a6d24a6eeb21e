"""Self-contained pages that show what was decided."""
