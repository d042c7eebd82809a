"""Scenes, programs and the executor. Standard library only."""
