"""The only code that touches PyAV."""
