"""Writing questions: drafts, and what they are made from."""
