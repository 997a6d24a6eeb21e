"""Plumbing that knows nothing of robots: settings, errors, the cache, threads and progress."""
