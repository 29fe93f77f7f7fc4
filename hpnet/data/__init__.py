"""Roles, the schema, sales, screening, splits and the simulated market."""
