"""Is it better, and why? These services feed stored results to the pure functions of `analysis`."""
