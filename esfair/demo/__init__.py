"""Local servers and sample data, for the demo, the tests and the benchmark."""
