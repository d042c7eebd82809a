"""Answers about real photographs, from pretrained open-vocabulary networks."""

FITTED = "photographs"  # the key, in a parser's metadata, of what `fitting.fit` learned
