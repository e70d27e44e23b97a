"""A search model's collection, and how it is ranked for a query."""
