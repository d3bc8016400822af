"""The networks that the paper compares against, as published. Their losses are in `lle.training.objectives`."""
