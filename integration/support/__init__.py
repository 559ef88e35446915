"""What the integration tests share. None of it uses esfair's own search code."""
