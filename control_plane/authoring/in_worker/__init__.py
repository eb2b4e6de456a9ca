"""The model calls of authoring. These modules import ADK, so only a worker loads them."""
