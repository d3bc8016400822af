"""Training: one loop, and a recipe and an objective for each method."""
