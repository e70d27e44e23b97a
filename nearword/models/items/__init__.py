"""Models of items: what to recommend after a history, and finding an item by its title."""
