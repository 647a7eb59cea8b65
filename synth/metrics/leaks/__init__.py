"""What synthetic rows give away of real people. It imports none of the code that fits."""
