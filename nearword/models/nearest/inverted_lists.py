"""An inverted index as plain arrays, from which FAISS's objects are put together.

FAISS's own format would be read into each process's memory, and its reader trusts the file: a crafted one can name
other files, or crash the process. Its on-disk lists search mapped memory, and take it for blocks of 4-bit codes if
each list has room for a whole number of those.
"""

from typing import Any

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from nearword.arrays import Array, Floats, batches, unit_rows
from nearword.models.files import Files, npy_bytes
from nearword.models.nearest.clustering import nearest_centres
from nearword.models.nearest.list_layout import BLOCK_ROWS, CODES_PER_PART, ListLayout
from nearword.vector_store import VectorStore

_ENCODED_FLOATS = 1 << 22
_ALIGNMENT = 64


def widen(vectors: Floats, dim: int) -> Floats:
    """Add zero columns. They change no distance, and let any dimension divide into equal parts."""
    missing = dim - vectors.shape[1]
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else np.ascontiguousarray(vectors)


def untrained_index(list_count: int, parts: int, part_width: int) -> Any:
    """Make an index of k-means lists of 4-bit codes. L2 on unit vectors ranks as cosine does, and quantises better."""
    index = faiss.index_factory(parts * part_width, f"IVF{list_count},PQ{parts}x4np")
    index.by_residual = False
    return index


def trained_files(index: Any) -> Files:
    """Give the files of an index's centres and codebooks."""
    centres = index.quantizer.reconstruct_n(0, index.nlist)
    codebooks = faiss.vector_to_array(index.pq.centroids).reshape(index.pq.M, CODES_PER_PART, -1)
    return Files({"index_centres.npy": npy_bytes(centres), "index_codebooks.npy": npy_bytes(codebooks)})


def files_of_serialized(data: memoryview) -> Files:
    """Read the centres and codebooks of an index in FAISS's own format. It must be one that this server wrote."""
    return trained_files(faiss.deserialize_index(np.frombuffer(data, np.uint8)))


def list_files(trained: Files, vectors: VectorStore, norms: Floats) -> Files:
    """Encode each row that is not zero into the list of its nearest centre, and give the lists' files."""
    centres = trained.array("index_centres")
    codebooks = trained.array("index_codebooks")
    plain = untrained_index(len(centres), len(codebooks), codebooks.shape[2])
    plain.quantizer.add(centres)
    _set_codebooks(plain, codebooks)
    plain.pq.sync_transposed_centroids()  # it then encodes twice as fast
    rows = np.flatnonzero(norms > 0)
    for block in batches(len(rows), _ENCODED_FLOATS // plain.d):
        points = widen(unit_rows(vectors[rows[block]]), plain.d)
        add_preassigned(plain, points, nearest_centres(points, centres), rows[block])
    packed = faiss.IndexIVFPQFastScan(plain)  # the same codes, in blocks
    plain.reset()
    lists = packed.invlists
    sizes = np.array([lists.list_size(number) for number in range(len(centres))])
    layout = ListLayout.of(sizes, len(codebooks))
    data = np.zeros(layout.total_bytes, np.uint8)
    for number in np.flatnonzero(sizes).tolist():
        codes = data[layout.code_starts[number] : layout.row_starts[number]]
        codes[:] = faiss.rev_swig_ptr(lists.get_codes(number), len(codes))
        own_rows = faiss.rev_swig_ptr(lists.get_ids(number), int(sizes[number])).view(np.uint8)
        data[layout.row_starts[number] :][: len(own_rows)] = own_rows
    return Files({"list_sizes.npy": npy_bytes(sizes), "lists.bin": data.data})


def _aligned(data: Array) -> Array:
    """Copy bytes that do not start on a boundary, as FAISS requires. Those that are mapped always do."""
    if data.ctypes.data % _ALIGNMENT == 0:
        return data
    room = np.empty(len(data) + _ALIGNMENT, np.uint8)
    copy = room[-room.ctypes.data % _ALIGNMENT :][: len(data)]
    copy[:] = data
    return copy


def _set_codebooks(index: Any, codebooks: Array) -> None:
    faiss.copy_array_to_vector(codebooks.ravel(), index.pq.centroids)
    index.is_trained = True


class MappedLists:
    """The lists of an index, wherever their bytes are. It must outlive the FAISS indexes that it makes."""

    def __init__(self, files: Files) -> None:
        self._codebooks = files.array("index_codebooks")
        self._sizes = files.array("list_sizes")
        self._memory = _aligned(np.frombuffer(files["lists.bin"], np.uint8))
        layout = ListLayout.of(self._sizes, len(self._codebooks))
        if len(self._memory) != layout.total_bytes:  # reading past a mapped file's end would kill the process
            raise EOFError("lists.bin is cut short")
        centres = files.array("index_centres")
        self.quantizer = faiss.IndexFlatL2(centres.shape[1])
        self.quantizer.add(centres)
        self._lists = faiss.OnDiskInvertedLists(len(centres), (len(self._codebooks) + 1) // 2, "")
        self._lists.lists.clear()
        place = faiss.OnDiskOneList()
        for size, capacity, start in zip(self._sizes, layout.capacities, layout.code_starts, strict=True):
            place.size = int(size)
            place.capacity = int(capacity)
            place.offset = int(start)
            self._lists.lists.push_back(place)
        self._lists.read_only = True
        self._lists.prefetch_nthread = 0
        self._lists.ptr = faiss.swig_ptr(self._memory)

    def __del__(self) -> None:
        if hasattr(self, "_lists"):
            self._lists.ptr = None  # or FAISS would unmap memory that is not its own

    def new_index(self) -> Any:
        shape = self.quantizer.d, self.quantizer.ntotal, len(self._codebooks)
        index = faiss.IndexIVFPQFastScan(self.quantizer, *shape, 4, faiss.METRIC_L2, BLOCK_ROWS)
        index.by_residual = False
        _set_codebooks(index, self._codebooks)
        index.replace_invlists(self._lists, False)
        index.ntotal = int(self._sizes.sum())
        return index
