"""Keys: short names for drawn rows that survive a spreadsheet.

They are consonants only, so none reads as a number, a date or a word: "bcdfg-hjkm" is the
study's code, the row's number, and a check letter that catches any one mistyped letter.
"""

from __future__ import annotations

import secrets

from fewlabels.store.draws import PILES, Pile

LETTERS = "bcdfghjkmnpqrstvwxz"  # 19, a prime


def new_code() -> str:
    return "".join(secrets.choice(LETTERS) for _ in range(5))


def row_key(code: str, row: int, pile: Pile = "draw") -> str:
    """A row's keys for a second labeler and for an expert differ in the check letter."""
    digits: list[int] = []
    while row or len(digits) < 3:
        row, digit = divmod(row, len(LETTERS))
        digits.append(digit)
    check = sum(place * digit for place, digit in enumerate(digits, 2)) + PILES.index(pile)
    check %= len(LETTERS)
    return f"{code}-{''.join(LETTERS[digit] for digit in (*digits, check))}"


def member_key(key: str, member: int | None) -> str:
    """For one of a group's rows: the group's key, and then the row's place and a check letter."""
    return key if member is None else row_key(key, member)
