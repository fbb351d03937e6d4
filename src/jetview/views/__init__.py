"""Sets of views of one object: their layouts on disk, their cameras and their working form."""
