"""Tables and the links between them: keys, families, splits, subsets and digests."""
