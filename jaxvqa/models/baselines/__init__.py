"""Neural baselines, which choose an answer from pixels, and how they learn."""
