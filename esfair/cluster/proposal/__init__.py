"""What `esfair init` proposes from an index's mapping and values. It only reads."""
