"""The decision log: outcomes become records, which a queue takes to a file or an index."""
