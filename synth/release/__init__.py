"""What a release is made of: changes, reports, the manifest and the store."""
