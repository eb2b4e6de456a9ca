"""What an operator does to a home: back it up, restore it, prune it and watch it."""
