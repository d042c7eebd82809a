"""Checks a set of questions: its programs, shortcuts and leaks."""
