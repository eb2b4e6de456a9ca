"""Campaigns that belong together: launched as a matrix, or filed under one name."""
