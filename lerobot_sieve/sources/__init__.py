"""Adapters that give every format the same small interface. Each quirk of a format ends here."""
