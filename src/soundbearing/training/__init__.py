"""Networks, recipes, the training loop and the papers' experiments. The only user of torch."""
