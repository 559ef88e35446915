"""The best order whose every prefix holds a bounded number of each group."""
