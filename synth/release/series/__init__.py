"""What ties a table's releases together: who is held out, what changed, and what was issued."""
