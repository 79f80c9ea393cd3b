"""The most that a pool or a small file may hold. docs/inputs.md states the same figures."""

MAX_CLASSES = 5_000
MAX_GROUP_ROWS = 1_000
MAX_COLUMNS = 20_000
MAX_CELL_BYTES = 16 << 20
MAX_SMALL_FILE_BYTES = 256 << 20  # once unpacked; an xlsx pool counts as a small file
MAX_TITLE_ROWS = 50
