"""The pretrained any-array model."""
