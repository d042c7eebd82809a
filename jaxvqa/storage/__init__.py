"""Files, JSON records, format versions, weights and checkpoints."""
