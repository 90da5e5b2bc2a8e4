"""Tensors as Parquet: a flat column for each, with the shapes in the file's metadata."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from wgslbench.kernel.dtypes import numpy_type
from wgslbench.kernel.op import Array, Tensors, TensorType
from wgslbench.store.files import atomic

FORMAT_VERSION = 1
ROW_GROUP = 2**22
# Random data does not compress, and without these Parquet runs at the speed of the disk.
_PLAIN = {"compression": "none", "use_dictionary": False, "write_statistics": False}
# Parquet lacks these types, so their bits are stored, and the field's metadata names the type.
_AS_BITS = {"bfloat16": "uint16", "int4": "uint8", "uint4": "uint8"}


def write_blocks(path: Path, types: Mapping[str, TensorType], blocks: Iterable[Tensors]) -> None:
    """Each block continues some of the columns; the others are null in its rows."""
    header = {"version": FORMAT_VERSION, "shapes": {name: tensor.shape for name, tensor in types.items()}}
    columns = [_field(name, tensor.dtype, nullable=len(types) > 1) for name, tensor in types.items()]
    schema = pa.schema(columns, {"wgslbench": json.dumps(header)})
    with atomic(path) as partial, pq.ParquetWriter(partial, schema, **_PLAIN) as writer:
        for block in blocks:
            rows = len(next(iter(block.values())))
            stored = {name: data.view(_AS_BITS.get(data.dtype.name, data.dtype)) for name, data in block.items()}
            arrays = [stored.get(column.name) for column in columns]
            filled = [pa.nulls(rows, c.type) if a is None else a for a, c in zip(arrays, columns, strict=True)]
            writer.write_table(pa.table(filled, schema=schema), row_group_size=ROW_GROUP)


def write_tensors(path: Path, tensors: Tensors) -> None:
    types = {name: TensorType(array.shape, array.dtype.name) for name, array in tensors.items()}
    flat = {name: array.reshape(-1) for name, array in tensors.items()}
    starts = ((name, start) for name, array in flat.items() for start in range(0, array.size, ROW_GROUP))
    write_blocks(path, types, ({name: flat[name][start : start + ROW_GROUP]} for name, start in starts))


def read_blocks(path: Path, name: str) -> Iterator[Array]:
    with pq.ParquetFile(path) as file:
        dtype = _dtype(file.schema_arrow.field(name))
        for group in range(file.num_row_groups):
            column = file.read_row_group(group, [name], use_threads=False).column(0)
            if not column.null_count:
                yield column.to_numpy().view(dtype)


def read_tensors(path: Path) -> dict[str, Array]:
    with pq.ParquetFile(path) as file:
        schema = file.schema_arrow
    tensors = {}
    for name, shape in json.loads(schema.metadata[b"wgslbench"])["shapes"].items():
        flat, start = np.empty(math.prod(shape), _dtype(schema.field(name))), 0
        for block in read_blocks(path, name):
            flat[start : start + block.size] = block
            start += block.size
        tensors[name] = flat.reshape(shape)
    return tensors


def _field(name: str, dtype: str, nullable: bool) -> pa.Field:
    metadata = {"dtype": dtype} if dtype in _AS_BITS else None
    return pa.field(name, pa.from_numpy_dtype(_AS_BITS.get(dtype, dtype)), nullable, metadata)


def _dtype(field: pa.Field) -> np.dtype[Any]:
    return numpy_type(field.metadata[b"dtype"].decode()) if field.metadata else np.dtype(field.type.to_pandas_dtype())
