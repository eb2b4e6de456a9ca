"""One agent working on one question, in its own workspace and sandbox."""
