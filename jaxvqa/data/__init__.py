"""Datasets, a user's files, images, the camera and vocabularies."""
