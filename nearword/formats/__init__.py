"""Files that a model leaves as: our archive, which also comes back, and other programs' vector formats."""
