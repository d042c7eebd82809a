"""One training loop, the objectives that it optimises, and its checkpoints."""
