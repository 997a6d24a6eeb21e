"""Describe footage, motion and sentences as vectors."""
