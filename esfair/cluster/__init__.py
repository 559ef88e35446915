"""Connections to the cluster, and what it says about its indices."""
