"""A folder for each model family, and what trains and evaluates any of them."""
