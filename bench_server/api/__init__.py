"""The `/bench` routes: thin adapters over the services."""
