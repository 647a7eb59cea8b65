"""The two HTML pages of a release: the internal report and the consumer's card."""
