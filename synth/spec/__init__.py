"""What the user asks for. Nothing here imports numpy, pyarrow or torch, so errors come at once."""
