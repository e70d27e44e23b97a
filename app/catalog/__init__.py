"""The record of datasets, jobs, model versions and keys. A fact is true once it is committed here."""
