"""The index of a model of an earlier format, brought up to the present one as it is opened."""

from nearword.models.files import Files

FAISS_FILE_NAME = "index.faiss"


def upgraded_space_files(files: Files, index_kind: str) -> Files:
    """Replace the index in FAISS's own format, which formats 1 and 2 have, with plain arrays."""
    serialized = files.pop(FAISS_FILE_NAME, None)
    if serialized is not None and index_kind == "ivf-pq":
        from nearword.models.nearest.inverted_lists import files_of_serialized  # slow to import

        files |= files_of_serialized(serialized)
    return files
