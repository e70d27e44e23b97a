"""The worker: runs jobs from the queue. It may use the service's lower layers, never its API."""
