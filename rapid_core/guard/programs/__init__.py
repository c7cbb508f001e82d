"""What programs do with their arguments. `table` lists them; the rest serve its entries."""
