"""Where a dataset's files are: in a folder, or on the Hub."""
