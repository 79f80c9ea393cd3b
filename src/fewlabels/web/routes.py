"""The server's routes. docs/page.md lists them."""

import sqlite3
import unicodedata
from collections.abc import Callable
from importlib.resources import files
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import Body, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fewlabels.errors import FewlabelsError
from fewlabels.study.labeling.answers import add_classes
from fewlabels.values.text import as_text
from fewlabels.web.session import Json, LabelingSession
from fewlabels.web.tickets import NotYours
from fewlabels.web.worker import WorkerFailed

MAX_NAME_LENGTH = 60

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_NO_TELEMETRY: Any = dict.fromkeys(("auto_configure", "tracing", "metrics", "logs"), False)

Text = Annotated[str, Body(embed=True)]
OptionalText = Annotated[str | None, Body(embed=True)]


def make_app(
    session: LabelingSession,
    about: Json,
    on_answer: Callable[[], None],
    results: Callable[[], Json],
) -> FastAPI:
    """`about` is what the page is told beside the classes."""
    app = FastAPI(openapi_url=None, redirect_slashes=False, telemetry=_NO_TELEMETRY)
    _explain_errors(app)
    _add_pages(app)
    file = session.file

    @app.get("/api/study")
    def study() -> Json:
        settings = file.settings
        classes = [as_text(label) for label in settings.classes]
        return about | {"code": settings.code, "classes": classes, "lease": session.lease}

    @app.post("/api/row")
    def row(labeler: Text, ticket: OptionalText = None) -> Json:
        name = _checked_name(labeler)
        return session.current(name) if ticket is None else session.revisit(name, ticket)

    @app.post("/api/answer")
    def answer(
        labeler: Text,
        ticket: Text,
        label: OptionalText = None,
        cant_tell: Annotated[bool, Body()] = False,
    ) -> Json:
        if (label is None) != cant_tell:
            raise FewlabelsError("Give either a label or cant_tell. Nothing was recorded.")
        turn = session.answer(_checked_name(labeler), ticket, label)
        on_answer()
        return turn

    @app.post("/api/undo")
    def undo(labeler: Text, ticket: Text) -> Json:
        return session.undo(_checked_name(labeler), ticket)

    @app.post("/api/renew")
    def renew(labeler: Text, ticket: OptionalText = None) -> Json:
        return session.renew(_checked_name(labeler), ticket)

    @app.post("/api/history")
    def history(labeler: Text, offset: Annotated[int, Body(ge=0, lt=1 << 31)] = 0) -> Json:
        return session.history(_checked_name(labeler), offset)

    @app.get("/api/results")
    def owner_results() -> Json:
        return study() | results()

    @app.post("/api/classes")
    def new_class(name: Text) -> Json:
        if not name.strip().isprintable():
            raise FewlabelsError("A class's name cannot hold control characters.")
        with file.database.writing():
            add_classes(file, [name.strip()])
        return study()

    return app


def _checked_name(labeler: str) -> str:
    """The same name, however a phone's keyboard spaced or composed it."""
    name = " ".join(unicodedata.normalize("NFC", labeler).split())
    has_controls = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if has_controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise FewlabelsError(f"Give a name of 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def _add_pages(app: FastAPI) -> None:
    # The media types are ours because Windows may register .js as plain text.
    assets = {
        file.name: (file.read_bytes(), _MEDIA_TYPES[suffix])
        for file in files("fewlabels.web").joinpath("static").iterdir()
        if (suffix := PurePath(file.name).suffix) in _MEDIA_TYPES
    }

    @app.get("/static/{name}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        return Response(assets[name][0], media_type=assets[name][1])

    @app.get("/")
    async def labeling_page() -> Response:
        return await asset("label.html")

    @app.get("/results")
    async def results_page() -> Response:
        return await asset("results.html")


def _explain_errors(app: FastAPI) -> None:
    def refusal(status: int, message: str) -> Response:
        return JSONResponse({"error": message.encode(errors="replace").decode()}, status)

    @app.exception_handler(FewlabelsError)
    async def ours(_: Request, error: FewlabelsError) -> Response:
        # With a full disk or a locked file the answer is fine, so the page must keep and retry it.
        if isinstance(error.__cause__, sqlite3.Error) or isinstance(error, WorkerFailed):
            return refusal(503, str(error))
        return refusal(409 if isinstance(error, NotYours) else 400, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][-1]}: {first['msg']}. Send a JSON object.")

    @app.exception_handler(HTTPException)
    async def unknown(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail)
