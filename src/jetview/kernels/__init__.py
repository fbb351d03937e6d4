"""The Gabor bank and its two backends. Nothing here knows of graphs, cameras or files."""
