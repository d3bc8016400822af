"""One objective a method, with the recipes that use it."""
