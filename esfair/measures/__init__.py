"""Measures of a ranking, one file per family."""
