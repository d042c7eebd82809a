"""Trains and evaluates any model, and records what a run was made from."""
