"""Scores anybody's answers."""
