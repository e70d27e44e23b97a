"""A stored model: its files, vocabulary, matrix and index, and every query on it."""
