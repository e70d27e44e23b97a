"""Fixed limits, set above real use. Those that depend on the machine are in settings.py."""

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

TEXT_CHARACTERS = 1_000_000
BATCH = 100_000  # words, pairs, texts or queries in a request
WORD_LIST = 1_000_000  # words in `allow` or `deny`
K = 1_000
ANSWER_ITEMS = 2_000_000  # queries x k
ANSWER_FLOATS = 100_000_000  # rows x dimensions
DIM = 4_096

TOKEN_CHARACTERS = 256
IMPORTED_WORD_CHARACTERS = 2_000
UNBROKEN_CHARACTERS = 1 << 20  # text in which nothing separates words
ROW_CHARACTERS = 64 << 20  # a table's row or a vector file's line; plain text lines have no limit
PREVIEWED_ROW = 4 << 20
ARCHIVE_MEMBERS = 1_000_000
# A compressed file may grow to the larger of these.
EXPANSION_BYTES = 4 << 30
EXPANSION_RATIO = 200
