"""The stages of the flows, one file each."""
