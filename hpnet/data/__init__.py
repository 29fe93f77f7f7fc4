"""File, typed table, screened sales, split and fitted encodings. Imports no torch."""
