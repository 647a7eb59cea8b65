"""What CTGAN and OCT-GAN share: conditions, the generator, the critic's contract and the loop."""
