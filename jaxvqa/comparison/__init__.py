"""Sets models side by side on a benchmark, and says why they fail."""
