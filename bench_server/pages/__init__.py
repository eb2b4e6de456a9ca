"""The server's own pages, and the JSON routes under `/api` that give the same data."""
