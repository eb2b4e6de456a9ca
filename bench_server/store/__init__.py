"""The benchmark server's database."""
