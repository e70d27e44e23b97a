"""Every question that a model answers, by HTTP and in-process alike."""
