"""A ray tracer for the world of CLEVR."""
