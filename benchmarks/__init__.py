"""Measurements behind the docs. It is a regular package, so that no other of this name hides it."""
