"""Other people's files: CLEVR's questions and scenes, and tables."""
