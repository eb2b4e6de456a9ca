"""Statistics over scores, as pure functions."""
