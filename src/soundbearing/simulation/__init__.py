"""Simulated rooms, sounds, noise and whole labelled scenes."""
