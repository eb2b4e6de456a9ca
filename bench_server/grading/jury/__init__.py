"""Models that decide `llm_binary_judge` criteria by vote."""
