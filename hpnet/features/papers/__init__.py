"""The data steps of the papers."""
