"""What componentize-py builds: the plugin's tools, behind the `handler` interface."""

import importlib

from toolcell_sdk._handler import Handler

importlib.import_module("plugin")

__all__ = ["Handler"]
