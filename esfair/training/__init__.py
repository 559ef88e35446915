"""Learning to rank with DELTR: judgements in, a model and its held-out figures out."""
