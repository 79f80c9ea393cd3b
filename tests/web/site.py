"""A running server as its tests see it."""

import io
from collections.abc import Callable
from typing import NamedTuple

import httpx
import pyarrow as pa
from PIL import Image

import fewlabels as fl
from fewlabels.store import events
from fewlabels.web.server import Links


def messages(n=200, **columns):
    return pa.table(
        {
            "id": range(n),
            "prediction": [("ham", "spam")[i % 2] for i in range(n)],
            "score": [0.87654321] * n,
            **(columns or {"text": [f"message {i}" for i in range(n)]}),
        }
    )


def png(size=(8, 6)):
    buffer = io.BytesIO()
    Image.new("RGB", size, "teal").save(buffer, "PNG")
    return buffer.getvalue()


def log_of(study):
    """Every event as (id, kind, label, labeler), read from the file."""
    file = study._file
    ids = file.column("id")
    return [
        (str(ids[event.row]), event.kind, file.label(event.value), event.labeler)
        for event in events.read_events(file.database)
    ]


class Site(NamedTuple):
    study: fl.Study
    links: Links
    client: httpx.Client
    stop: Callable[[], None]

    @property
    def owner(self):
        return {"Authorization": f"Bearer {self.links.results.partition('#token=')[2]}"}

    def post(self, route, labeler="Ada", status=200, **body):
        response = self.client.post(f"/api/{route}", json={"labeler": labeler, **body})
        assert response.status_code == status, response.text
        return response.json()

    def row(self, labeler="Ada"):
        return self.post("row", labeler)["row"]

    def answer(self, row, label, labeler="Ada", status=200):
        return self.post("answer", labeler, status, ticket=row["ticket"], label=label)

    def log(self):
        return log_of(self.study)

    def walk_away(self):
        """Every lease runs out."""
        self.study._file.database.query("UPDATE draw SET expires_at = 1 WHERE expires_at > 1")
