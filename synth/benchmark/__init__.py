"""The evaluation of the CTGAN and OCT-GAN papers, and the same comparison on a user's table."""
