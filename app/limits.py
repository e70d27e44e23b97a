"""The server's own fixed limits, set above real use. Those that depend on the machine are in settings.py."""

HEADER_BYTES = 64 << 10
HEADER_SECONDS = 10
BODY_SILENCE_SECONDS = 60
REQUEST_BYTES = 32 << 20
SMALL_REQUEST_BYTES = 200_000  # parsed on the event loop, and never refused for want of memory
REQUEST_VALUES = 3_000_000
# For each API process. Past any of these, a request gets a 429.
HEAVY_REQUESTS = 32
HELD_REQUEST_BYTES = 2 * REQUEST_BYTES
UNSENT_ANSWER_BYTES = 512 << 20


IMPORTED_WORD_CHARACTERS = 2_000
ROW_CHARACTERS = 64 << 20  # a table's row or a vector file's line; plain text lines have no limit
PREVIEWED_ROW = 4 << 20
ARCHIVE_MEMBERS = 1_000_000
# A compressed file may grow to the larger of these.
EXPANSION_BYTES = 4 << 30
EXPANSION_RATIO = 200
