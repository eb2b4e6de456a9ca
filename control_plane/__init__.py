"""The control plane: runs campaigns of attempts and keeps their results."""
