"""From a SQL source's schema to the constraints that its synthetic rows keep."""
