"""`make bench`: every figure is a ratio between contenders that took turns in one run."""
