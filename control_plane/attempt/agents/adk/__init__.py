"""The built-in agent, on Google ADK."""
