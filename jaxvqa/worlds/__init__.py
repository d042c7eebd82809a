"""Worlds by name, from files, from scenes, and as checkpoints and benchmarks store them."""
