"""REST routes: thin adapters over the services."""
