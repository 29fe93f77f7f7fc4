"""Files in and out: sources, cells as numbers and dates, writing. Nothing here knows of houses."""
