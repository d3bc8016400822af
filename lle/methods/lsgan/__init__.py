"""The paper's networks, and the tone curve and light meter of the `compact` shape."""
