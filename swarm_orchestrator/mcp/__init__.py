"""The MCP server: the same operations as the command line, as tools for an agent."""
