"""Evidence for people: the decision log, reports, labels and explanations."""
