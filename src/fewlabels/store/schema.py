"""The study file's tables. docs/format.md describes them."""

APPLICATION_ID = 0x66776C62  # "fwlb"
FORMAT_VERSION = 2

_FORMAT_1 = f"""
PRAGMA application_id = {APPLICATION_ID};

CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL);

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

CREATE TABLE frame (number INTEGER PRIMARY KEY, sample INTEGER NOT NULL, arrays BLOB NOT NULL);

CREATE TABLE fit (
    number INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frame,
    last_event INTEGER NOT NULL,
    emphasis REAL NOT NULL,
    arrays BLOB NOT NULL
);

CREATE TABLE round (
    number INTEGER PRIMARY KEY,
    frame INTEGER NOT NULL REFERENCES frame,
    fit INTEGER NOT NULL REFERENCES fit,
    last_event INTEGER NOT NULL,
    scale REAL NOT NULL,
    vouched INTEGER NOT NULL,
    time REAL NOT NULL
);

CREATE TABLE draw (
    round INTEGER NOT NULL REFERENCES round,
    position INTEGER NOT NULL,
    row INTEGER NOT NULL,
    probability REAL NOT NULL CHECK (probability > 0 AND probability <= 1),
    key TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'shown', 'passed')),
    holder TEXT,
    shown_at REAL,
    expires_at REAL,
    blind INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (round, position)
);
CREATE INDEX draw_by_row ON draw (row);
CREATE INDEX draw_by_key ON draw (key);
CREATE INDEX draw_queue ON draw (round, position) WHERE state = 'queued';
CREATE INDEX draw_leases ON draw (expires_at) WHERE expires_at IS NOT NULL;

CREATE TABLE event (
    number INTEGER PRIMARY KEY,
    row INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('answer', 'correction', 'undo', 'seed')),
    value REAL,
    labeler TEXT,
    time REAL NOT NULL,
    blind INTEGER NOT NULL
);
CREATE INDEX event_by_row ON event (row);
"""


# Format 2 only adds, so a file of format 1 can be read as if it had all this, empty or by default.
_ADDED_COLUMNS = {  # by table and name: the type, and the value in older rows
    "event": {"purpose": ("TEXT NOT NULL", "'label'"), "undoes": ("INTEGER", "NULL")},
}
_LATER_DRAW = """
    round INTEGER NOT NULL,
    position INTEGER NOT NULL,
    row INTEGER PRIMARY KEY,
    probability REAL NOT NULL CHECK (probability > 0 AND probability <= 1),
    key TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'shown')),
    holder TEXT,
    shown_at REAL,
    expires_at REAL,
    blind INTEGER NOT NULL DEFAULT 1
"""
_ADDED_TABLES = {
    "second": _LATER_DRAW,
    "review": _LATER_DRAW,
    "review_round": (
        "number INTEGER PRIMARY KEY, sample INTEGER NOT NULL, time REAL NOT NULL, "
        "arrays BLOB NOT NULL"
    ),
    "blank": (
        "round INTEGER NOT NULL, row INTEGER NOT NULL, mark TEXT NOT NULL, "
        "PRIMARY KEY (round, row, mark)"
    ),
    "draft": (
        "number INTEGER PRIMARY KEY, row INTEGER NOT NULL, labels TEXT NOT NULL, labeler TEXT, "
        "time REAL NOT NULL"
    ),
    "correction": "number INTEGER PRIMARY KEY, round INTEGER NOT NULL, "
    "last_event INTEGER NOT NULL, n_answers INTEGER NOT NULL, arrays BLOB NOT NULL",
    "label": "code INTEGER PRIMARY KEY, content TEXT NOT NULL UNIQUE",
}

MIGRATION = (
    *(
        f"ALTER TABLE main.{table} ADD COLUMN {name} {kind} DEFAULT {value}"
        for table, columns in _ADDED_COLUMNS.items()
        for name, (kind, value) in columns.items()
    ),
    *(f"CREATE TABLE main.{table} ({columns})" for table, columns in _ADDED_TABLES.items()),
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
SCHEMA = _FORMAT_1 + "".join(f"{statement};" for statement in MIGRATION)

# These are the connection's own, and hide the file's tables of the same names.
STAND_INS = (
    *(
        f"CREATE TEMP VIEW {table} AS SELECT *, "
        + ", ".join(f"{value} AS {name}" for name, (_, value) in columns.items())
        + f" FROM main.{table}"
        for table, columns in _ADDED_COLUMNS.items()
    ),
    *(f"CREATE TEMP TABLE {table} ({columns})" for table, columns in _ADDED_TABLES.items()),
)
WITHOUT_STAND_INS = (
    *(f"DROP VIEW temp.{table}" for table in _ADDED_COLUMNS),
    *(f"DROP TABLE temp.{table}" for table in _ADDED_TABLES),
)
