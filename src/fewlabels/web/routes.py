"""The server's routes. docs/format.md lists them."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Header, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from fewlabels.errors import FewlabelsError
from fewlabels.store.database import StorageFailed
from fewlabels.study.declaring import add_classes, remove_class
from fewlabels.study.file import StudyFile
from fewlabels.web.about import About
from fewlabels.web.rows.views import Json
from fewlabels.web.session import LabelingSession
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
Flag = Annotated[bool, Body()]
OptionalText = Annotated[str | None, Body(embed=True)]


class _OtherStudy(FewlabelsError):
    """The page was opened on another study than the one that is now at its address."""


def make_app(
    session: LabelingSession,
    about: About,
    on_answer: Callable[[], None],
    results: Callable[[str | None], Json],
) -> FastAPI:
    async def same_study(fewlabels_study: Annotated[str | None, Header()] = None) -> None:
        if fewlabels_study not in (None, about.identity):
            served = f"{about.name}: review" if session.review else about.name
            raise _OtherStudy(
                f'Another study, "{served}", is here now. Reload the page to open it.'
            )

    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        telemetry=_NO_TELEMETRY,
        dependencies=[Depends(same_study)],
    )
    _explain_errors(app)
    _add_pages(app)
    _add_labeling(app, session, about, on_answer)
    _add_owners(app, session.file, about, results)
    return app


def _add_labeling(
    app: FastAPI, session: LabelingSession, about: About, on_answer: Callable[[], None]
) -> None:
    def named(labeler: str) -> str:
        return str(session.file.known_name(_checked_name(labeler)))

    def versioned(reply: Json) -> Json:
        return reply | {"version": about()["version"]}

    @app.get("/api/study")
    def study() -> Json:
        return about()

    @app.post("/api/row")
    def row(labeler: Text, ticket: OptionalText = None) -> Json:
        name = named(labeler)
        return versioned(session.current(name) if ticket is None else session.revisit(name, ticket))

    @app.post("/api/answer")
    def answer(
        labeler: Text,
        ticket: Text,
        label: Annotated[str | list[Any] | dict[str, Any] | None, Body()] = None,
        cant_tell: Flag = False,
        delayed: Flag = False,
        comment: OptionalText = None,
    ) -> Json:
        if (label is None) != cant_tell:
            raise FewlabelsError("Give either a label or cant_tell. Nothing was recorded.")
        turn = session.answer(named(labeler), ticket, label, delayed, comment)
        on_answer()
        return versioned(turn)

    @app.post("/api/undo")
    def undo(labeler: Text, ticket: Text) -> Json:
        return versioned(session.undo(named(labeler), ticket))

    @app.post("/api/renew")
    def renew(labeler: Text, ticket: OptionalText = None) -> Json:
        return versioned(session.renew(named(labeler), ticket))

    @app.post("/api/history")
    def history(labeler: Text, offset: Annotated[int, Body(ge=0, lt=1 << 31)] = 0) -> Json:
        return session.history(named(labeler), offset)


def _add_owners(
    app: FastAPI, file: StudyFile, about: About, results: Callable[[str | None], Json]
) -> None:
    @app.get("/api/results")
    def owner_results(question: str | None = None) -> Json:
        return about() | results(question)

    @app.post("/api/classes")
    def new_class(name: Text, question: OptionalText = None) -> Json:
        own = file.about(question, "A class")
        with file.database.writing():
            before = own.label_type
            add_classes(own, [name.strip()])
            is_new = own.label_type != before
        return about() | {"added": is_new}

    @app.post("/api/classes/remove")
    def old_class(name: Text, question: OptionalText = None) -> Json:
        remove_class(file.about(question, "A class"), name)
        return about()


def _checked_name(labeler: str) -> str:
    """The same name, however a phone's keyboard spaced or composed it."""
    name = " ".join(unicodedata.normalize("NFC", labeler).split())
    has_controls = any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name)
    if has_controls or not 0 < len(name) <= MAX_NAME_LENGTH:
        raise FewlabelsError(f"Give a name of 1 to {MAX_NAME_LENGTH} printable characters.")
    return name


def _add_pages(app: FastAPI) -> None:
    # The media types are ours because Windows may register .js as plain text.
    folder = Path(__file__).with_name("static")
    assets = {
        file.relative_to(folder).as_posix(): (file.read_bytes(), _MEDIA_TYPES[file.suffix])
        for file in folder.rglob("*")
        if file.suffix in _MEDIA_TYPES
    }

    @app.get("/static/{name:path}")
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
        if isinstance(error, StorageFailed | WorkerFailed):
            return refusal(503, str(error))
        if isinstance(error, _OtherStudy):
            return refusal(412, str(error))
        return refusal(409 if isinstance(error, NotYours) else 400, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return refusal(400, f"{first['loc'][-1]}: {first['msg']}. Send a JSON object.")

    @app.exception_handler(HTTPException)
    async def unknown(_: Request, error: HTTPException) -> Response:
        return refusal(error.status_code, error.detail)
