"""Users' files as documents or rows, for previews and for jobs."""
