"""What an attempt or a session leaves: its transcript and its files."""
