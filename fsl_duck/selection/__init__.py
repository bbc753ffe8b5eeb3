"""Ways to choose features, and one nested evaluation that judges any of them."""
