"""From a few lines of config to the examples of each split."""
