"""Ledgers: in memory for the library, and in SQLite or Redis for the proxy."""
