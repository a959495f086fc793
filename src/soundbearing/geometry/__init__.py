"""Microphone arrays, directions and the grids that are searched."""
