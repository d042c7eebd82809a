"""What the varied family adds to the everyday grammar, and its misfits."""
