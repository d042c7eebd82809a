"""The scene encoder, which turns an image into a scene, and how it learns."""
