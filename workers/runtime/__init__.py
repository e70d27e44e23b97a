"""Running jobs: the queue, the worker, its runners and failover. Nothing here knows a model type."""
