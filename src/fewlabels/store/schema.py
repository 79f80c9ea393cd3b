"""The study file's tables. docs/format.md describes them.

A column's default is also its value in the rows of an older file: see `migration.py`.
"""

APPLICATION_ID = 0x66776C62  # "fwlb"
FORMAT_VERSION = 3

_QUESTION = "question INTEGER NOT NULL DEFAULT 0"
_DRAW = """
    round INTEGER NOT NULL,
    position INTEGER NOT NULL,
    row INTEGER NOT NULL,
    probability REAL NOT NULL CHECK (probability > 0 AND probability <= 1),
    key TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'shown', 'passed')),
    holder TEXT,
    shown_at REAL,
    expires_at REAL,
    blind INTEGER NOT NULL DEFAULT 1
"""

SCHEMA = f"""
CREATE TABLE setting (
    {_QUESTION},
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (question, name)
);

CREATE TABLE addition (
    first_row INTEGER PRIMARY KEY,
    n_rows INTEGER NOT NULL,
    arrays BLOB NOT NULL
);
CREATE TABLE block (
    name TEXT NOT NULL,
    first_row INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (name, first_row)
);

CREATE TABLE part (
    first_row INTEGER PRIMARY KEY,
    n_rows INTEGER NOT NULL,
    first_position INTEGER NOT NULL,
    n_pool_rows INTEGER NOT NULL,
    n_shown INTEGER NOT NULL,
    start TEXT NOT NULL,
    signatures TEXT NOT NULL,
    complete TEXT NOT NULL,
    arrays BLOB NOT NULL
);

CREATE TABLE frame (number INTEGER PRIMARY KEY, sample INTEGER NOT NULL, arrays BLOB NOT NULL);

CREATE TABLE fit (
    number INTEGER NOT NULL,
    {_QUESTION},
    frame INTEGER NOT NULL REFERENCES frame,
    last_event INTEGER NOT NULL,
    emphasis REAL NOT NULL,
    arrays BLOB NOT NULL,
    last_verdict INTEGER NOT NULL DEFAULT 0,
    n_parts INTEGER NOT NULL DEFAULT 0,
    is_cut INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (number, question)
);

CREATE TABLE round (
    number INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frame,
    fit INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    scale REAL NOT NULL,
    vouched INTEGER NOT NULL,
    time REAL NOT NULL,
    kept REAL NOT NULL DEFAULT 1
);
CREATE TABLE correction (
    number INTEGER PRIMARY KEY,
    {_QUESTION},
    round INTEGER NOT NULL,
    last_event INTEGER NOT NULL,
    n_answers INTEGER NOT NULL,
    arrays BLOB NOT NULL
);

CREATE TABLE draw ({_DRAW}, PRIMARY KEY (round, position));
CREATE INDEX draw_by_row ON draw (row);
CREATE INDEX draw_by_key ON draw (key);
CREATE INDEX draw_queue ON draw (round, position) WHERE state = 'queued';
CREATE INDEX draw_leases ON draw (expires_at) WHERE expires_at IS NOT NULL;
CREATE TABLE second ({_DRAW}, PRIMARY KEY (row));
CREATE TABLE blank (
    round INTEGER NOT NULL,
    row INTEGER NOT NULL,
    mark TEXT NOT NULL,
    PRIMARY KEY (round, row, mark)
);

CREATE TABLE review ({_DRAW}, {_QUESTION}, PRIMARY KEY (row, question));
CREATE TABLE review_round (
    number INTEGER PRIMARY KEY,
    sample INTEGER NOT NULL,
    time REAL NOT NULL,
    arrays BLOB NOT NULL
);

CREATE TABLE judge_round (number INTEGER PRIMARY KEY, time REAL NOT NULL, arrays BLOB NOT NULL);
CREATE TABLE verdict (
    number INTEGER PRIMARY KEY,
    {_QUESTION},
    judge TEXT NOT NULL,
    row INTEGER NOT NULL,
    value,
    confidence REAL,
    time REAL NOT NULL,
    UNIQUE (question, judge, row)
);

CREATE TABLE event (
    number INTEGER PRIMARY KEY,
    row INTEGER NOT NULL,
    {_QUESTION},
    kind TEXT NOT NULL CHECK (kind IN ('answer', 'correction', 'undo', 'seed')),
    value,
    comment TEXT,
    labeler TEXT,
    time REAL NOT NULL,
    blind INTEGER NOT NULL,
    purpose TEXT NOT NULL DEFAULT 'label',
    undoes INTEGER
);
CREATE INDEX event_by_row ON event (row);
CREATE TABLE draft (
    number INTEGER PRIMARY KEY,
    row INTEGER NOT NULL,
    labels TEXT NOT NULL,
    labeler TEXT,
    time REAL NOT NULL
);
"""
