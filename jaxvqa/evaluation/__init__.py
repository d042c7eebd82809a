"""Metrics, and their display as text, a page or a picture."""
