"""HTML pages: thin adapters over the services."""
