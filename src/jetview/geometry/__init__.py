"""Cameras, and what follows from their poses alone."""
