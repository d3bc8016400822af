"""Video, through PyAV. These modules need the `video` extra."""
