"""Recognition by linear combinations of views, from point sets and from images."""
