"""Why one item is above another: its score's parts, the rule that moved it, and what would."""
