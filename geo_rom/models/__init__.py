"""The networks, as plain PyTorch modules that take and return physical units."""
