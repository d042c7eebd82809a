"""Compositional generalization in visual question answering."""

__version__ = "0.1.0"
