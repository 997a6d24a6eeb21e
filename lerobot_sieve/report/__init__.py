"""Render a page from its data. Each feature gathers its own."""
