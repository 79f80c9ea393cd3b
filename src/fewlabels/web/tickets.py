"""Tickets: a labeler's proof of having been shown a row, and of what was known about it then.

The file names only a row's latest holder, so without one a late answer could not be told from an
attempt on someone else's label, nor a repeated request from a change of mind.

A ticket's numbers are masked, since in a pool that is ordered by system a row's number tells that.
"""

from __future__ import annotations

import hmac
import re
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from fewlabels.errors import FewlabelsError
from fewlabels.store import progress as queries
from fewlabels.store.database import Database
from fewlabels.store.settings import read_settings
from fewlabels.values.text import fold


class NotYours(FewlabelsError):
    """The row was not shown to this labeler, or its answer is now someone else's."""


class Ticket(NamedTuple):
    row: int
    seen: int  # the number of the row's last event when it was shown, or 0


@dataclass(frozen=True)
class Tickets:
    database: Database
    review: bool = False

    def issue(self, labeler: str, row: int) -> str:
        ticket = Ticket(row, queries.last_event_of(self.database, row, self.review))
        signature = self._signature(fold(labeler), ticket)
        return "{}-{}-{}".format(*self._masked(ticket, signature), signature)

    def redeem(self, labeler: str, text: str) -> Ticket:
        if parts := re.fullmatch(r"([0-9]{1,15})-([0-9]{1,15})-([0-9a-f]+)", text):
            given, signature = Ticket(int(parts[1]), int(parts[2])), parts[3]
            # A browser keeps an unsent answer over an upgrade, and that answer's ticket may have no
            # mask, and the name as it was typed.
            forms = product((self._masked(given, signature), given), (fold(labeler), labeler))
            for ticket, name in forms:
                if hmac.compare_digest(signature, self._signature(name, ticket)):
                    return ticket
        raise NotYours(
            "This study did not show you that row. Nothing was recorded. Reload the page."
        )

    def alias(self, row: int) -> str:
        """A lasting name for a row whose id labelers must not know."""
        return f"#{self._secret(f'row {row}')[:16]}"

    def _masked(self, ticket: Ticket, signature: str) -> Ticket:
        """Masking it again gives it back."""
        mask = self._secret(signature)
        return Ticket(ticket.row ^ int(mask[:12], 16), ticket.seen ^ int(mask[12:24], 16))

    def _signature(self, name: str, ticket: Ticket) -> str:
        return self._digest(f"{ticket.row}-{ticket.seen} {name}")[:20]

    def _secret(self, text: str) -> str:
        return self._digest(f"secret {read_settings(self.database).rng} {text}")

    def _digest(self, text: str) -> str:
        # No labeler is told this time, and being in the file it keeps tickets good over a restart.
        key = repr(queries.first_round_time(self.database)) + " review" * self.review
        return hmac.new(key.encode(), text.encode(), "sha256").hexdigest()
