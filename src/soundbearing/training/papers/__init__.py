"""The two published networks that can be trained for one array, their baselines and experiments."""
