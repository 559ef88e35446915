"""A nutritional label for a ranking, after Yang et al. (SIGMOD 2018)."""
