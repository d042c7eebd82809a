"""Divides existing questions into a benchmark that holds a composition out of training."""
