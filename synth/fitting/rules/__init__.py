"""The rules that a spec declares, read against real rows."""
