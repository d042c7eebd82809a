"""The chart parser, which sums over every tree that could give a program."""
