"""nearword beside its peers, on real data. docs/benchmarks.md has the method and the figures."""
