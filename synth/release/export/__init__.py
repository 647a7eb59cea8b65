"""Load a published release into a database. `loading` is the mechanism, and each dialect a part."""
