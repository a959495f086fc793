"""Whether recordings fit an array, and the array that labelled recordings imply."""
