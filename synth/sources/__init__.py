"""Where real rows come from: Parquet, CSV, Delta and SQL, and frames in memory."""
