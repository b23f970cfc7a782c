"""Write toolcell plugins as typed Python functions. wit/ has the contract of each capability."""

from . import context, exec, fs, http, store, tools
from ._handler import tool
from ._host import ToolError

__all__ = ["ToolError", "context", "exec", "fs", "http", "store", "tool", "tools"]
