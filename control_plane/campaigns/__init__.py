"""Campaigns: creating, running, stopping and reporting on them."""
