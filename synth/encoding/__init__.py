"""Values to tokens and back. Nothing here has seen a real cell."""
