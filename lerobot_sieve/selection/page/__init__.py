"""The data behind the report of `select`, which report/assets/selection/ shows. page.py gathers it."""
