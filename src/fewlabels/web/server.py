"""Starting and stopping the labeling page's server."""

from __future__ import annotations

import errno
import ipaddress
import os
import re
import secrets
import socket
import threading
import time
import webbrowser
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import uvicorn

from fewlabels.errors import FewlabelsError
from fewlabels.methods.registry import method_for
from fewlabels.notebooks import kernel
from fewlabels.store.database import Database
from fewlabels.study.file import StudyFile
from fewlabels.study.labeling.review import require_labels
from fewlabels.study.pool_access import may_read_pool
from fewlabels.study.shown import screen
from fewlabels.study.study import Study, file_of
from fewlabels.values.arguments import as_list, study_path, whole_number
from fewlabels.web.about import About
from fewlabels.web.guard import LOOPBACK_NAMES, Access, Guard, host_name
from fewlabels.web.notebook import Page, show_in_cell
from fewlabels.web.refits import Refits
from fewlabels.web.routes import make_app
from fewlabels.web.rows.images import Images
from fewlabels.web.rows.views import RowViews
from fewlabels.web.session import LEASE_SECONDS, LabelingSession
from fewlabels.web.worker import Worker

# The same port each time, where possible, lets open pages carry on after a restart.
USUAL_PORTS = range(8642, 8662)

FilePath = str | os.PathLike[str]


class Links(NamedTuple):
    labeling: str
    results: str


def label(
    study: Study | FilePath,
    *,
    port: int | None = None,
    host: str = "127.0.0.1",
    guidelines: FilePath | None = None,
    goal: int | None = None,
    images: FilePath | None = None,
    image_urls: bool = False,
    blind: bool = True,
    review: bool = False,
    question: str | None = None,
    token: str | None = None,
    allow_host: str | Sequence[str] = (),
    browser: bool = True,
) -> Page | None:
    """Serve the labeling page, print its links, and return on Ctrl+C.

    In Jupyter, show it in the cell and return at once. It is served until the kernel ends, or you
    call `close()` on the result, which also has its `link` and the `results_link`.

    Args:
        study: A study that has a file, or the file's path.
        port: Default: the first free one from 8642.
        host: The address to listen on. "0.0.0.0" lets other machines in, with a token.
        guidelines: A text file that labelers see beside each row. Edits reach open pages.
        goal: How many answers the progress bar counts up to. Labeling can go on past it.
        images: The folder that the pool's images and sounds may be read from. Default: none.
        image_urls: Let labelers' browsers load the pool's URLs of images and sounds.
        blind: False shows the model's prediction and score, which tends to inflate the measured
            accuracy. Such answers are recorded as not blind.
        review: Show an expert rows that already have an answer, without that answer.
        question: The one to review, in a study with several.
        token: The secret in the labelers' link, to keep the link good over a restart. Default:
            a new one, or none when only this machine can connect.
        allow_host: Further names by which the server is reached, as through a proxy.
        browser: Open the page in a browser, outside a notebook.
    """
    options = {name: value for name, value in locals().items() if name != "browser"}
    if kernel() is not None:
        options["token"] = secrets.token_urlsafe(18) if token is None else token
        return show_in_cell(_study_file(study), serving(**options, may_be_framed=True))
    with suppress(KeyboardInterrupt), serving(**options) as links:
        print(f"Label here:             {links.labeling}")
        print(f"Results, for you alone: {links.results}")
        print("Each answer is saved as it is given. Stop with Ctrl+C.", flush=True)
        if browser:
            webbrowser.open(links.labeling)
        while True:
            time.sleep(1)
    return None


@contextmanager
def serving(
    study: Study | FilePath,
    *,
    port: int | None = None,
    host: str = "127.0.0.1",
    guidelines: FilePath | None = None,
    goal: int | None = None,
    images: FilePath | None = None,
    image_urls: bool = False,
    blind: bool = True,
    review: bool = False,
    question: str | None = None,
    token: str | None = None,
    allow_host: str | Sequence[str] = (),
    lease: float = LEASE_SECONDS,
    may_be_framed: bool = False,
) -> Iterator[Links]:
    """`label`'s server, running in a thread for as long as the block lasts."""
    path = _study_file(study)
    rules = None if guidelines is None else Path(guidelines).expanduser().absolute()
    goal = None if goal is None else whole_number(goal, "goal", 1)
    folder = None if images is None else Path(images).expanduser()
    if folder is not None and not folder.is_dir():
        raise FewlabelsError(f"{images} is not a folder. Give the one that holds the images.")
    proxies = as_list(allow_host)
    access = replace(make_access(host, token, proxies, image_urls), may_be_framed=may_be_framed)
    with ExitStack() as stack:
        file = StudyFile(Database.open(path))
        stack.callback(file.database.close)
        if review:
            file = file.about(question, "A review")
            require_labels(file)
        screen(file)  # the history shows rows before any is handed out
        views = RowViews(file, Images(folder, image_urls))
        session = LabelingSession(file, views, blind, lease, review)
        about = About(session, path.stem, rules, goal)
        listener = stack.enter_context(_listen(host, port))
        views.load()
        fitter = Worker(path, "refit", _lets_refits_read(file, study))
        estimator = Worker(path, "results")
        refits = Refits(file, fitter)
        stack.callback(_end_workers, file.database, fitter, estimator)
        stack.callback(refits.close)
        if not review:
            refits.start()
        app = make_app(session, about, refits.note_answer, estimator)
        stack.enter_context(_running(Guard(app, access), listener))
        stack.callback(estimator.close)  # first, or the server would wait for its reply
        address = f"http://{_link_name(host)}:{listener.getsockname()[1]}"
        # After "#", a token stays out of every request line, and so out of logs.
        secret = "" if access.token is None else f"#token={access.token}"
        yield Links(f"{address}/{secret}", f"{address}/results#token={access.owner_token}")


def make_access(host: str, token: str | None, proxies: Sequence[str], image_urls: bool) -> Access:
    if token is not None and not re.fullmatch(r"[A-Za-z0-9_-]{16,}", token):
        raise FewlabelsError('A token is 16 or more letters, digits, "-" or "_". Choose another.')
    names = named = frozenset(host_name(name.rpartition("://")[2]) or name for name in proxies)
    if not _is_loopback(host):
        machine = socket.gethostname().lower()
        names |= {host.lower(), machine, f"{machine}.local"}
    if names and token is None:
        token = secrets.token_urlsafe(18)
    return Access(secrets.token_urlsafe(18), token, LOOPBACK_NAMES | names, image_urls, named)


def _study_file(study: Study | FilePath) -> Path:
    path = file_of(study).database.path if isinstance(study, Study) else study_path(study)
    if path is None:
        raise FewlabelsError(
            "This study is in memory, where the page's answers could be lost. "
            "Give create_study a path."
        )
    return path


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _link_name(host: str) -> str:
    if host in ("", "0.0.0.0", "::"):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _listen(host: str, port: int | None) -> socket.socket:
    if port is not None and whole_number(port, "port") > 65535:
        raise FewlabelsError(f"port is {port}. Give one up to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for candidate in (*USUAL_PORTS, 0) if port is None else (port,):
        try:
            listener = socket.create_server((host, candidate), family=family)
        except OSError as error:
            if port is None and candidate and error.errno == errno.EADDRINUSE:
                continue
            raise FewlabelsError(
                f"Cannot listen on {host}, port {candidate}: {error.strerror}. "
                "Choose another with --port or --host."
            ) from None
        break
    # Otherwise each response's body waits 40 ms for its header to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _running(app: Guard, listener: socket.socket) -> Iterator[None]:
    """In a thread, since a notebook's main thread already has an event loop."""
    config = uvicorn.Config(
        app,
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=120,
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        while thread.is_alive() and not server.started:
            time.sleep(0.01)
        if not server.started:
            raise RuntimeError("the server did not start")
        yield
    finally:
        server.should_exit = True
        thread.join()


def _end_workers(database: Database, *workers: Worker) -> None:
    with ExitStack() as stack:
        # With the write lock held, none is cut off mid-write, which would leave a journal file.
        with suppress(FewlabelsError):
            stack.enter_context(database.writing())
        for worker in workers:
            worker.close()


def _lets_refits_read(file: StudyFile, study: Study | FilePath) -> bool:
    """Settled before the page is served, as nobody can be asked in the background."""
    settings = file.settings
    file.reads_pool = file_of(study).reads_pool if isinstance(study, Study) else None
    method = method_for(settings.label_type, settings.method, settings.method_options)
    return method.rereads_index and not file.frame().is_whole_pool and may_read_pool(file)
