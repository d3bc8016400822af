"""Each method's recipes, beside its loss."""
