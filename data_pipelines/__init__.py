"""Makes and streams data: scenes, questions, images and shards."""
