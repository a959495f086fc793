"""One writer per output format. `report.writers` chooses among them."""
