"""Hands in motion, human or robot: corpora, geometry and presets."""
