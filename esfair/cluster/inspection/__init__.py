"""What `esfair check` finds out about a valid policy file, without changing anything."""
