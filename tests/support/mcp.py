"""`rapid-mcp` as a real process, with the real client."""

import contextlib
import json

import mcp

from tests.support import forks

MODES = {"auto": "2026-07-28", "legacy": "2025-11-25"}


class Session:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    async def error(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result.structured_content
        assert "Internal error" not in result.content[0].text
        return result.content[0].text


@contextlib.asynccontextmanager
async def connect(project, mode="auto", env=None):
    env = project.env | (env or {})
    command = str(forks.program("rapid-mcp", env))
    server = mcp.StdioServerParameters(command=command, cwd=project.root, env=env)
    async with mcp.Client(server, mode=mode, read_timeout_seconds=180) as client:
        yield Session(client)
