"""A decoder and an encoder for each format of still pictures."""
