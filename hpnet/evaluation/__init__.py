"""Scores and statistics: arrays in, numbers out."""
