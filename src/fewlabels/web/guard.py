"""Who may reach the server, checked before any route sees a request."""

from __future__ import annotations

import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_REQUEST_BYTES = 64 << 10
OWNER_ROUTES = ("/api/results", "/api/classes")
LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})

Refusal = tuple[int, str]
_TOO_LARGE = 413, f"A request may hold at most {MAX_REQUEST_BYTES >> 10} KiB. Nothing was recorded."


@dataclass(frozen=True)
class Access:
    owner_token: str
    token: str | None  # the labelers'; None lets in whoever can reach the address
    hosts: frozenset[str] = LOOPBACK_NAMES
    image_urls: bool = False
    proxies: frozenset[str] = frozenset()
    may_be_framed: bool = False

    def refusal(self, scope: Scope) -> Refusal | None:
        headers, path = Headers(scope=scope), scope["path"]
        host, arrived_at = headers.get("host", ""), (scope.get("server") or [""])[0]
        # A foreign name that points here is how a web site would read a local server.
        if host_name(host) not in {*self.hosts, arrived_at}:
            command = "fewlabels label STUDY --allow-host NAME"
            return 403, f"This is not one of the server's names. Its owner can add it: {command}"
        is_api = path.startswith("/api/")
        origin = headers["origin"].partition("://")[2] if "origin" in headers else host
        # A proxy may rewrite Host. Naming one turns the token on, which no other site can send.
        is_foreign = origin != host and host_name(origin) not in self.proxies
        site = headers.get("sec-fetch-site", "same-origin")
        if is_foreign or (is_api and site not in ("same-origin", "none")):
            return 403, "Requests from another origin are refused."
        if is_api and not _bears(headers, self.owner_token):
            if path.startswith(OWNER_ROUTES):
                return 401, "This is for the study's owner. Open the results link in the terminal."
            if self.token is not None and not _bears(headers, self.token):
                return 401, "This link is incomplete or out of date. Ask the study's owner for one."
        return _TOO_LARGE if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES else None

    def response_headers(self) -> dict[str, str]:
        images = "'self' data:" + " http: https:" * self.image_urls
        # A notebook's origin is unknown. Another site that frames the page lacks the token.
        framing = "" if self.may_be_framed and self.token else "frame-ancestors 'none'; "
        return {
            "content-security-policy": (
                "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
                f"img-src {images}; media-src {images}; base-uri 'none'; form-action 'none'; "
                f"{framing}require-trusted-types-for 'script'"
            ),
            "cache-control": "no-store",
            "cross-origin-resource-policy": "same-origin",
            "referrer-policy": "no-referrer",
            "x-content-type-options": "nosniff",
        }


def host_name(host: str) -> str | None:
    """Without the port, which a tunnel or a container may have changed."""
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None


def _bears(headers: Headers, token: str) -> bool:
    given = headers.get("authorization", "")
    return secrets.compare_digest(given.encode(), f"Bearer {token}".encode())


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that enforces an `Access`."""

    app: ASGIApp
    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self.access.response_headers())
            await send(message)

        refusal, body, more = self.access.refusal(scope), b"", True
        while more and not refusal:  # a chunked request does not say its length beforehand
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body, more = body + message.get("body", b""), message.get("more_body", False)
            refusal = _TOO_LARGE if len(body) > MAX_REQUEST_BYTES else None
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        app = JSONResponse({"error": refusal[1]}, refusal[0]) if refusal else self.app
        await app(scope, receive_again, send_with_headers)
