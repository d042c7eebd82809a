"""Finds the answer in a model's free text. Exported benchmarks carry a copy."""
