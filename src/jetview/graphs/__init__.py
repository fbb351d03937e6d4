"""Graphs of jets: laying them, tracking them and interpolating between them."""
