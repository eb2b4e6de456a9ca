"""Executors carry attempts to where they run, and their events back."""
