"""Benchmarks for use outside this project."""
