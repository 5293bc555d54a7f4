"""Looking after the data: what a file holds, which labels are wrong, and which texts to label next."""
