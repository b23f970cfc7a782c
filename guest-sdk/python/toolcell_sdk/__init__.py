"""Write toolcell plugins as typed Python functions. wit/ has the contract of each capability."""

from . import context, fs, http, store
from ._handler import tool
from ._host import ToolError
from ._nested import call_tool, run

__all__ = ["ToolError", "call_tool", "context", "fs", "http", "run", "store", "tool"]
