"""Node weights, boundaries and morphing: arrays in, arrays out."""
