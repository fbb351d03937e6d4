"""A page on which one drags to turn a model."""
