"""What fitting decided about related tables, and the walk through their rows."""
