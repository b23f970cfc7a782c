"""From bytes to text: by the byte order mark, the declared encoding, or else UTF-8."""

import codecs
import contextlib
import encodings
import importlib
import pkgutil

# A component can import nothing once it is built, and Python imports a codec when it is first used.
for _codec in pkgutil.iter_modules(encodings.__path__):
    with contextlib.suppress(ImportError):
        importlib.import_module(f"encodings.{_codec.name}")


def decode(data: bytes, declared: str = "utf-8", errors: str = "strict") -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return data.decode("utf-32", errors)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors)
    if data.startswith(codecs.BOM_UTF8):
        return data.decode("utf-8-sig", errors)
    return data.decode(declared, errors)
