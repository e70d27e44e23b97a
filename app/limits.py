"""Fixed limits, set above real use. Those that depend on the machine are in settings.py."""

REQUEST_BYTES = 64 << 20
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
ARCHIVE_MEMBERS = 1_000_000
# A compressed file may grow to the larger of these.
EXPANSION_BYTES = 4 << 30
EXPANSION_RATIO = 200
