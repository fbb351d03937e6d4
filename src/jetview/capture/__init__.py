"""The pictures of one object: what they have in common, and their working form."""
