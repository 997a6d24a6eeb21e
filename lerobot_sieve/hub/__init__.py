"""Publish on the Hugging Face Hub."""
