"""The role tagger, which learns a role for each word and chains hops by a built-in rule."""
