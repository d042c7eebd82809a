"""Parsers, which turn a question into a program, and how they learn."""
