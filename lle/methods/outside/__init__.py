"""Networks whose code is not lle's: the user's own, and those that spandrel holds."""
