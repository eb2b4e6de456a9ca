"""The MCP server. Only `gateway` and `keeper` may be imported at start, since the SDK is slow to load."""
