"""Turn any source into a Dataset. Each quirk of a real recording ends here."""
