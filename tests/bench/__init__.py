"""The benchmarks behind `make bench`; docs/benchmarks.md describes the methods."""
