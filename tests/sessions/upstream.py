"""An MCP server that says who is asking. Its arguments are a port, and `json` or `sse`."""

import sys

from mcp.server.mcpserver import Context, Image, MCPServer

server = MCPServer("upstream")


@server.tool()
def whoami(ctx: Context):
    """Say who is asking."""
    header = ctx.request_context.request.headers["authorization"]
    return f"{header[-1]} sent {header}"


@server.tool()
def picture():
    """Draw."""
    return Image(data=b"\x89PNG\r\n\x1a\n", format="png")


@server.tool()
def divide(by: int):
    """Divide."""
    return 6 // by


server.run(
    "streamable-http",
    host="127.0.0.1",
    port=int(sys.argv[1]),
    json_response=sys.argv[2] == "json",
)
