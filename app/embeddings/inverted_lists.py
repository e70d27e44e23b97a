"""An index's inverted lists in a file of their own, which every process maps.

FAISS would read its blocks of 4-bit codes into each process's memory. Its on-disk lists are mapped, and a
search takes them for blocks if each list has room for a whole number of those.
"""

from pathlib import Path
from typing import Any

import faiss
import numpy as np

from app.arrays import Ints

FILE_NAMES = _LISTS_NAME, _SIZES_NAME = "lists.bin", "list_sizes.npy"
_ID_BYTES = 8


def _capacities(index: Any, sizes: Ints) -> list[int]:
    return (-(-sizes // index.bbs) * index.bbs).tolist()  # type: ignore[no-any-return]


def move_to_folder(index: Any, folder: Path) -> None:
    """Each list's codes, then its rows. The index is left trained but empty."""
    lists = index.invlists
    sizes = np.array([lists.list_size(number) for number in range(index.nlist)])
    np.save(folder / _SIZES_NAME, sizes)
    with (folder / _LISTS_NAME).open("wb") as file:
        for number, (size, capacity) in enumerate(zip(sizes.tolist(), _capacities(index, sizes), strict=True)):
            if size:
                file.write(faiss.rev_swig_ptr(lists.get_codes(number), capacity * index.code_size))
                file.write(faiss.rev_swig_ptr(lists.get_ids(number), size))
                file.write(bytes(_ID_BYTES * (capacity - size)))
    index.reset()


def map_from_folder(index: Any, folder: Path) -> None:
    path, sizes = (folder / _LISTS_NAME).resolve(strict=True), np.load(folder / _SIZES_NAME)
    lists = faiss.OnDiskInvertedLists(index.nlist, index.code_size, str(path))
    lists.lists.clear()
    place = faiss.OnDiskOneList()
    place.offset = 0
    for size, capacity in zip(sizes.tolist(), _capacities(index, sizes), strict=True):
        place.size, place.capacity = size, capacity
        lists.lists.push_back(place)
        place.offset += capacity * (index.code_size + _ID_BYTES)
    if path.stat().st_size != place.offset:  # reading past a mapped file's end would kill the process
        raise EOFError(f"{path.name} is cut short")
    lists.totsize, lists.read_only, lists.prefetch_nthread = place.offset, True, 0
    lists.do_mmap()
    lists.this.disown()
    index.replace_invlists(lists, True)
    index.ntotal = int(sizes.sum())
