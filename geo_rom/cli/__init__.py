"""The `geo-rom` command: argument parsing and printing only."""
