"""Learns to see objects and their attributes from questions and answers alone."""
