"""Grippers and hands: which values they are, when they flip, and their geometry."""
