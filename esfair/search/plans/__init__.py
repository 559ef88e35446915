"""Ways to fetch one page of the fair order. All of them give the reference plan's response."""
