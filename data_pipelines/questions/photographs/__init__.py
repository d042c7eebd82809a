"""The grammar from which the shipped parser for photographs learns."""
