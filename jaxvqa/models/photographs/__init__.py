"""Answers about real photographs, from pretrained open-vocabulary networks."""
