"""What holds in every row. A kind has one module, with its search, enforcement and check.

`base` has the interface, `finding` the order of the searches, and `plan` what a table ends up with.
"""
