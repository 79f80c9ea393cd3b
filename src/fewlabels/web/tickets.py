"""Tickets: a labeler's proof of having been shown a row, and of what was known about it then.

The file names only a row's latest holder, so without one a late answer could not be told from an
attempt on someone else's label, nor a repeated request from a change of mind.
"""

from __future__ import annotations

import hmac
import re
from dataclasses import dataclass
from typing import NamedTuple

from fewlabels.errors import FewlabelsError
from fewlabels.store import progress as queries
from fewlabels.store.database import Database
from fewlabels.values.text import fold


class NotYours(FewlabelsError):
    """The row was not shown to this labeler, or its answer is now someone else's."""


class Ticket(NamedTuple):
    row: int
    seen: int  # the number of the row's last event when it was shown, or 0


@dataclass(frozen=True)
class Tickets:
    database: Database
    review: bool

    def issue(self, labeler: str, row: int) -> str:
        seen = queries.last_event_of(self.database, row, self.review)
        return self._signed(fold(labeler), Ticket(row, seen))

    def redeem(self, labeler: str, text: str) -> Ticket:
        if parts := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})-[0-9a-f]+", text):
            ticket = Ticket(int(parts[1]), int(parts[2]))
            # Release 0.1 signed the name as typed, and a browser may still hold such an answer.
            for name in (fold(labeler), labeler):
                if hmac.compare_digest(text, self._signed(name, ticket)):
                    return ticket
        raise NotYours(
            "This study did not show you that row. Nothing was recorded. Reload the page."
        )

    def _signed(self, name: str, ticket: Ticket) -> str:
        # No labeler is told this time, and being in the file it keeps tickets good over a restart.
        key = repr(queries.first_round_time(self.database)) + " review" * self.review
        plain = f"{ticket.row}-{ticket.seen}"
        signature = hmac.new(key.encode(), f"{plain} {name}".encode(), "sha256")
        return f"{plain}-{signature.hexdigest()[:20]}"
