"""Templates, and how one becomes a question."""
