"""What componentize-py builds: the plugin's tools, behind the `handler` interface."""

import contextlib
import encodings.aliases
import importlib

from toolcell_sdk._handler import Handler

# Only what is imported now is built in, and Python would import these on first use.
codecs = {*encodings.aliases.aliases.values(), "idna", "unicode_escape", "utf_8_sig"}
for module in ["_strptime", *(f"encodings.{codec}" for codec in sorted(codecs))]:
    with contextlib.suppress(ImportError):
        importlib.import_module(module)

importlib.import_module("plugin")

__all__ = ["Handler"]
