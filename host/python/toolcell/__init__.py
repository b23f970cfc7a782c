"""Run an agent's tools as WebAssembly components, each call a transaction in a fresh instance.

>>> box = Host(in_memory=True).sandbox(files={"a.txt": "hello"})
>>> box.exec("wc -c < a.txt").stdout
'5\\n'
"""

from ._errors import (
    AlreadyExistsError,
    BackendError,
    BusyError,
    CallInterruptedError,
    CallTimeoutError,
    ConfigError,
    ConflictError,
    DeniedError,
    Error,
    ForkedError,
    InvalidArgumentsError,
    InvalidError,
    LimitError,
    NotFoundError,
    NotSupportedError,
    OutcomeUnknownError,
    PluginError,
    StorageError,
    ToolError,
    TrapError,
    UnknownToolError,
)
from ._functions import AsyncNativeCall, NativeCall, tool
from ._host import AsyncHost, Host
from ._native import VERSION
from ._sandbox import AsyncSandbox, Sandbox
from ._store import AsyncStore, Store
from ._types import (
    Change,
    Diff,
    ExecOutput,
    File,
    Member,
    Output,
    Revision,
    Skill,
    StoreEntry,
    Tool,
)

__version__ = VERSION
__all__ = [
    "AlreadyExistsError",
    "AsyncHost",
    "AsyncNativeCall",
    "AsyncSandbox",
    "AsyncStore",
    "BackendError",
    "BusyError",
    "CallInterruptedError",
    "CallTimeoutError",
    "Change",
    "ConfigError",
    "ConflictError",
    "DeniedError",
    "Diff",
    "Error",
    "ExecOutput",
    "File",
    "ForkedError",
    "Host",
    "InvalidArgumentsError",
    "InvalidError",
    "LimitError",
    "Member",
    "NativeCall",
    "NotFoundError",
    "NotSupportedError",
    "OutcomeUnknownError",
    "Output",
    "PluginError",
    "Revision",
    "Sandbox",
    "Skill",
    "StorageError",
    "Store",
    "StoreEntry",
    "Tool",
    "ToolError",
    "TrapError",
    "UnknownToolError",
    "tool",
]
