"""Recognise a search, plan its fetch and restore its page. No I/O."""
