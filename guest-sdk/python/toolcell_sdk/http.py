"""HTTP, to the hosts and connections that the tool is granted."""

import json as _json
from collections.abc import Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlencode

from ._host import ToolError, host, interface, to_bytes
from ._schema import to_json
from ._text import decode

_http = interface("imports.http")


@dataclass
class Response:
    status: int
    headers: dict[str, str]
    """With their names in lower case."""
    body: bytes

    @property
    def text(self) -> str:
        """As its byte order mark or its charset says, or else UTF-8. Malformed bytes are `\ufffd`."""
        message = Message()
        message["content-type"] = self.headers.get("content-type", "")
        try:
            return decode(self.body, message.get_content_charset("utf-8"), "replace")
        except LookupError:
            # A charset that nobody knows declares nothing.
            return decode(self.body, errors="replace")

    def json(self) -> Any:
        return _json.loads(self.text)

    def check(self) -> "Response":
        """Raises for a status from 400 up."""
        if self.status >= 400:
            raise ToolError(f"HTTP {self.status}: {self.text[:2000]}")
        return self


def request(
    method: str,
    url: str,
    *,
    query: Mapping[str, object] | None = None,
    headers: Mapping[str, str] | None = None,
    body: str | bytes = b"",
    json: object = None,
    download: bool = False,
) -> Response:
    """`url` may be `connection://NAME/path`. A `download` may take 120 s rather than 30.

    A GET's redirects are followed, without its headers; any other's are returned.
    """
    fields = {name.lower(): value for name, value in (headers or {}).items()}
    if json is not None:
        body, fields = to_json(json), {"content-type": "application/json"} | fields
    pairs = [
        (name, str(value).lower() if isinstance(value, bool) else value)
        for name, value in (query or {}).items()
        if value is not None
    ]
    if pairs:
        url = url.split("#")[0]
        url += ("&" if "?" in url else "?") + urlencode(pairs, doseq=True)
    for _ in range(11):
        sent = _http.Request(
            method.upper(), url, list(fields.items()), to_bytes(body), download
        )
        got = host(_http.send, sent)
        response = Response(got.status, dict(got.headers), got.body)
        is_redirect = got.status in (301, 302, 303, 307, 308) and sent.method == "GET"
        if not is_redirect or "location" not in response.headers:
            return response
        url, fields = response.headers["location"], {}
    raise ToolError(f"there are more than 10 redirects, the last to {url}")


def get(url: str, **options: Any) -> Response:
    return request("GET", url, **options)


def post(url: str, **options: Any) -> Response:
    return request("POST", url, **options)
