"""What model types train with: the one loop, kernels and corpora. Nothing here knows of jobs."""
