"""The fitted valuer and its file. Imports no Lightning."""
