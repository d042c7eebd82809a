"""A folder for each model family, and a registry of them."""
