"""From documents to a batch of drafts, each tied to a passage of its source."""
