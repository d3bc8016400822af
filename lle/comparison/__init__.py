"""Running methods side by side, and the paper's tables and figures of the results."""
