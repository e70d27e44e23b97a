"""A stored model: its layout on disk, vocabulary, matrix, FAISS index and queries."""
