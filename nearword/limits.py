"""Fixed limits on queries and text, set above real use. They hold in-process as they do on a server."""

TEXT_CHARACTERS = 1_000_000
BATCH = 100_000  # words, pairs, texts or queries in a request
WORD_LIST = 1_000_000  # words in `allow` or `deny`
K = 1_000
ANSWER_ITEMS = 2_000_000  # queries x k
ANSWER_FLOATS = 100_000_000  # rows x dimensions
ANSWER_FIELD_BYTES = 200_000_000  # of the hits' fields
FIELDS = 1_000  # of a table of documents
DIM = 4_096

TOKEN_CHARACTERS = 256
UNBROKEN_CHARACTERS = 1 << 20  # text in which nothing separates words
LONGEST_SUBWORD = 64
