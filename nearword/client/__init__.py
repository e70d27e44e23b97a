"""The SDK: the same calls on a server, blocking or awaited, and on a model in this process."""
