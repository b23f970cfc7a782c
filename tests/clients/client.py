"""Drives a server with the official Python client, and prints what it saw as JSON.

Usage: client.py CALLS COMMAND [ARGUMENT...], where CALLS is a JSON list of [tool, arguments].
A COMMAND that is a URL is followed by a token.
"""

import asyncio
import json
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def main(calls, command, *arguments):
    server = StdioServerParameters(
        command=command, args=list(arguments), env=dict(os.environ)
    )
    if command.startswith("http://"):
        headers = {"Authorization": f"Bearer {arguments[0]}"}
        http = httpx2.AsyncClient(headers=headers, timeout=120)
        server = streamable_http_client(command, http_client=http)
    progress = []

    async def on_progress(done, total, message):
        progress.append([done, total, message])

    def plain(model):
        return model.model_dump(mode="json", by_alias=True, exclude_none=True)

    async with Client(server) as client:
        tools = plain(await client.list_tools())["tools"]
        results = [
            plain(await client.call_tool(name, given, progress_callback=on_progress))
            for name, given in json.loads(calls)
        ]
        version = client.protocol_version
    seen = {
        "version": version,
        "tools": tools,
        "results": results,
        "progress": progress,
    }
    print(json.dumps(seen))


asyncio.run(main(*sys.argv[1:]))
