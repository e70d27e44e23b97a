"""Finding the nearest rows of a matrix, exactly or through a FAISS index."""
