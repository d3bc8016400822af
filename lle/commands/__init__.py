"""Options and display. Each command imports the core only when it runs, which keeps `--help` quick."""
