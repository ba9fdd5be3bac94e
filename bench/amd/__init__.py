"""Benchmarks on AMD's runtimes over the simulated driver."""
