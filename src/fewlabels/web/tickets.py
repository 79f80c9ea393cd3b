"""Tickets: a labeler's proof of having been shown a row, and of what was known about it then.

The file names only a row's latest holder, so without one a late answer could not be told from an
attempt on someone else's label, nor a repeated request from a change of mind.
"""

from __future__ import annotations

import hmac
import re
from typing import NamedTuple

from fewlabels.errors import FewlabelsError
from fewlabels.store import events
from fewlabels.store import progress as queries
from fewlabels.store.database import Database


class NotYours(FewlabelsError):
    """The row was not shown to this labeler, or its answer is now someone else's."""


class Ticket(NamedTuple):
    row: int
    seen: int  # the number of the row's last event when it was shown, or 0


def issue(database: Database, labeler: str, row: int) -> str:
    past = events.events_of(database, row)
    return _signed(database, labeler, Ticket(row, past[-1].number if past else 0))


def redeem(database: Database, labeler: str, text: str) -> Ticket:
    if parts := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})-[0-9a-f]+", text):
        ticket = Ticket(int(parts[1]), int(parts[2]))
        if hmac.compare_digest(text, _signed(database, labeler, ticket)):
            return ticket
    raise NotYours("This study did not show you that row. Nothing was recorded. Reload the page.")


def _signed(database: Database, labeler: str, ticket: Ticket) -> str:
    # No labeler is told this time, and being in the file it keeps tickets good over a restart.
    key = repr(queries.first_round_time(database)).encode()
    plain = f"{ticket.row}-{ticket.seen}"
    return f"{plain}-{hmac.new(key, f'{plain} {labeler}'.encode(), 'sha256').hexdigest()[:20]}"
