"""The command line: flags in, one function called, a summary out."""
