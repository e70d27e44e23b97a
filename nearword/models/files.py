"""A model's files, mapped into memory from a folder or from an archive."""

import io
import mmap
from collections.abc import Mapping
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any

import numpy as np

from nearword.arrays import Array
from nearword.vector_store import QuantizedMatrix, VectorStore

_LONGEST_NPY_HEADER = 1024


class Files(dict[str, memoryview]):
    """Each file's bytes, by its relative name. They stay readable if the files are deleted meanwhile."""

    @classmethod
    def of_folder(cls, folder: Path) -> Files:
        files = cls()
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                with path.open("rb") as file:
                    files[path.relative_to(folder).as_posix()] = map_file(file)
        return files

    def under(self, folder: str) -> Files:
        prefix = f"{folder}/"
        return Files({name.removeprefix(prefix): data for name, data in self.items() if name.startswith(prefix)})

    def array(self, name: str) -> Array:
        """View `name`.npy as an array, without copying it."""
        data = self[f"{name}.npy"]
        header = io.BytesIO(data[:_LONGEST_NPY_HEADER])
        try:
            np.lib.format.read_magic(header)
            shape, is_fortran_order, dtype = np.lib.format.read_array_header_1_0(header)
        except (SyntaxError, TokenError, MemoryError) as error:  # from Python's parser, which reads the header
            raise ValueError(f"{name}.npy has no header") from error
        if is_fortran_order:
            raise ValueError(f"{name}.npy is stored by columns")
        return np.frombuffer(data[header.tell() :], dtype).reshape(shape)

    def matrix(self, name: str) -> VectorStore:
        """View a matrix that may be quantised. Its arrays are then `name`.codes.npy and so on."""
        if f"{name}.npy" in self:
            array = self.array(name)
            return array.astype(np.float32) if array.dtype == np.float16 else array  # only small ones are halved
        return QuantizedMatrix(*(self.array(f"{name}.{part}") for part in QuantizedMatrix.array_names()))

    def arrays(self) -> dict[str, Any]:
        """View every array and matrix, by name."""
        names = dict.fromkeys(name.partition(".")[0] for name in self if name.endswith(".npy"))
        return {name: self.matrix(name) for name in names}


def map_file(file: IO[bytes]) -> memoryview:
    is_empty = not file.seek(0, io.SEEK_END)  # which mmap refuses
    return memoryview(b"" if is_empty else mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def npy_bytes(array: Array) -> memoryview:
    file = io.BytesIO()
    np.save(file, array)
    return memoryview(file.getvalue())


def by_file_name(arrays: Mapping[str, VectorStore]) -> dict[str, Array]:
    """Name the files that hold some arrays and matrices: the reverse of `Files.arrays`."""
    files: dict[str, Array] = {}
    for name, array in arrays.items():
        if isinstance(array, QuantizedMatrix):
            files |= {f"{name}.{part}.npy": getattr(array, part) for part in array.array_names()}
        else:
            files[f"{name}.npy"] = array
    return files
