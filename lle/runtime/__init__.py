"""The interface of a method, and running one on pictures of any size."""
