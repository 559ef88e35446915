"""The parts of the amortized rescorer: its accounts, and the two ways to pay what they owe."""
