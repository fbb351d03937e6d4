"""The view-interpolation experiment of Peters and von der Malsburg."""
