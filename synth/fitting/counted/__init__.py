"""The `Statistics` that counts people, and tells nothing that too few of them share."""
