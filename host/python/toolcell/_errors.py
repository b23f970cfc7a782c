"""The exceptions, one for each kind of error."""


class Error(Exception):
    """What went wrong, and where there is one the fix.

    A call that raises one has changed no file and no store, unless it is `OutcomeUnknownError`.
    """

    stdout: bytes = b""
    """What a command had written there when it was stopped."""
    stderr: bytes = b""


class ConfigError(Error):
    """The configuration can't be used."""


class PluginError(Error):
    """A plugin, a command or a skill can't be loaded."""


class UnknownToolError(Error):
    """No tool has that name."""


class InvalidArgumentsError(Error):
    """The arguments don't fit the tool."""


class ToolError(Error):
    """The tool ran, and reported a failure. A function raises it to give just its message."""


class TrapError(Error):
    """The tool crashed, or broke the contract."""


class CallTimeoutError(Error, TimeoutError):
    """The tool ran out of time."""


class LimitError(Error):
    """Some other limit was passed."""


class BusyError(Error):
    """The wait for the sandbox, or for room to run, took too long. Trying again is safe."""


class ConflictError(Error):
    """Someone else changed what the operation depends on."""


class CallInterruptedError(Error):
    """A named call had begun to use the network, and its outcome is unknown."""


class BackendError(Error):
    """A store's backend failed, or can't be loaded."""


class OutcomeUnknownError(Error):
    """A store's backend has, or may have, the writes of a call whose files were rolled back."""


class DeniedError(Error):
    """The operation is not allowed."""


class NotFoundError(Error):
    """There is no such sandbox, revision, file or skill."""


class NotSupportedError(Error):
    """This kind of sandbox or store can't do that."""


class AlreadyExistsError(Error):
    """There is such a sandbox or file already."""


class InvalidError(Error):
    """The request makes no sense as it stands."""


class StorageError(Error):
    """The state directory or a mounted one failed, is damaged, or is of a newer format."""


class ForkedError(Error, RuntimeError):
    """The process was forked from one that had made a host."""


def of_kind(kind: str, message: str) -> Error:
    """`kind` is the name of a case of Rust's `ErrorKind`, such as "not_found"."""
    kind = kind.title().replace("_", "")
    made: Error = globals().get(f"{kind}Error", globals().get(f"Call{kind}Error", Error))(message)
    return made
