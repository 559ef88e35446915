"""The reordering methods, one file each. No I/O."""
