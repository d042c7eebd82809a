"""Where scenes and their images come from."""
