"""Training the any-array model."""
