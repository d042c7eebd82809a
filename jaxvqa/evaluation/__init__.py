"""Metrics, the scorer, tables and plots."""
