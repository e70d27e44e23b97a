"""From a dataset to token ids on disk, and what is counted from them."""
