"""Where things are kept: locations on any storage, locks on them, and the release folder."""
