"""The policy file, from YAML text to frozen values. No I/O."""
