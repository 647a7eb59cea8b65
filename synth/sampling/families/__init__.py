"""Draw families, give them keys, and write them a block at a time."""
