"""A small model of an object that shows any view: sample pictures and the surface that links them."""
