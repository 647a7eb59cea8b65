"""Relations between columns, and how every sampled row keeps them."""
