"""One file per model: its score, its loss and its update."""
