"""The service. It never imports the worker or numba, so it starts fast."""
