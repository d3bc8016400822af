"""What every layer needs: errors, paths, safe writing, arrays and threads."""
