"""Reading and writing pictures and video, and finding them in folders. BGR stays in here."""
