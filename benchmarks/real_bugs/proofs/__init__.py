"""Each function measures one bug's wrong quantity by calling its library, with no harness."""
