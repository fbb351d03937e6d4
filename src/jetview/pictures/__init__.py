"""Single pictures: reading them, finding the object in them and resampling them."""
