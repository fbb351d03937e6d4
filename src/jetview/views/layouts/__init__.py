"""One reader per way in which people store a capture. Each returns a `Layout`."""
