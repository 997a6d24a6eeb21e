"""The command line: flags in, a verb called, a summary out."""
