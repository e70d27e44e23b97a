"""NumPy forward passes. Serving, evaluation and the gradient tests all use these."""
