"""What is fitted to the training sales: encoders, the market index, the search for comparables."""
