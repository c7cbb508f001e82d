"""Rapid's MCP server."""
