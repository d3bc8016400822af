"""What a picture file holds beside its pixels, and carrying that from one format to another."""
