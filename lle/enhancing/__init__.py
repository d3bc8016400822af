"""Enhancing arrays, files, videos and batches of them."""
