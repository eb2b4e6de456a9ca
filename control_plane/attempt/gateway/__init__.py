"""The one port that a user's agent can reach: it leads to the campaign's model, and records what passes."""
