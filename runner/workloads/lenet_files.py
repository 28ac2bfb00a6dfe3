"""Reads a folder of `lenet`: trained weights, and images and labels in the IDX format."""

import gzip
import math
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_SIZE = 86
_CLASSES = 10
_LAYERS = 10  # in the file, where those without weights have a count of 0
_SHAPES = {
    0: ("conv1", (4, 1, 7, 7)),
    3: ("conv2", (16, 4, 7, 7)),
    6: ("dense1", (32, 1296)),
    8: ("dense2", (_CLASSES, 32)),
}
_SOURCE_SIZES = (28, _SIZE)
_IDX_BYTES = 0x08  # the format's code for unsigned bytes
_GZIP_MAGIC = b"\x1f\x8b"
_MOST_IDX_BYTES = 2**30  # twice Fashion-MNIST's 70,000 images, enlarged
_ENLARGED_AT_ONCE = 32  # images, so that the temporaries stay in cache


def load(folder: Path, batch: int) -> dict[str, NDArray[Any]]:
    """The first `batch` images, or all if there are fewer."""
    if not isinstance(batch, int) or batch < 1:
        raise ValueError(f"batch must be a whole number of images, at least 1, not {batch}")
    arrays: dict[str, NDArray[Any]] = read_weights(_find(folder, "weights"))
    path = _find(folder, "images")
    images = read_idx(path, dimensions=3)
    count, height, width = images.shape
    if height != width or height not in _SOURCE_SIZES:
        raise ValueError(f"{path}: the images are {height}×{width}, not 28×28 or 86×86")
    if count == 0:
        raise ValueError(f"{path}: there are no images in it")
    arrays["images"] = enlarge(images[:batch])[:, None]
    if _matches(folder, "labels"):
        arrays["labels"] = _read_labels(_find(folder, "labels"), count)[:batch]
    return arrays


def _matches(folder: Path, word: str) -> list[Path]:
    names = {p.name for p in folder.iterdir() if p.is_file() and word in p.name.lower()}
    # Unpacking often leaves the archive beside its content.
    packed = {name + ".gz" for name in names}
    return [folder / name for name in sorted(names - packed) if not name.startswith(".")]


def _find(folder: Path, word: str) -> Path:
    paths = _matches(folder, word)
    if len(paths) != 1:
        found = " and ".join(path.name for path in paths) or "none"
        raise ValueError(f"{folder}: expected one file with '{word}' in its name, found {found}")
    return paths[0]


def read_weights(path: Path) -> dict[str, NDArray[np.float32]]:
    counts = [0] * _LAYERS
    for layer, (_, shape) in _SHAPES.items():
        counts[layer] = math.prod(shape) + shape[0]
    size, expected = path.stat().st_size, 4 * (1 + _LAYERS + sum(counts))
    if size != expected:
        raise ValueError(f"{path}: {size:,} bytes, but the network's weights take {expected:,}")
    words = np.frombuffer(path.read_bytes(), "<i4")
    if words[0] != _LAYERS:
        raise ValueError(f"{path}: it has {words[0]} layers, but the network has {_LAYERS}")
    arrays, at = {}, 1
    for layer, count in enumerate(counts):
        if words[at] != count:
            raise ValueError(f"{path}: layer {layer} has {words[at]} values, expected {count}")
        values, at = words[at + 1 : at + 1 + count].view("<f4"), at + 1 + count
        if not np.isfinite(values).all():
            raise ValueError(f"{path}: layer {layer} has a value that is not finite")
        if count:
            name, shape = _SHAPES[layer]
            arrays[f"{name}_weights"] = values[: -shape[0]].reshape(shape)
            arrays[f"{name}_biases"] = values[-shape[0] :]
    return arrays


def read_idx(path: Path, dimensions: int) -> NDArray[np.uint8]:
    extents = struct.Struct(f">{dimensions}I")
    try:
        # By content, since browsers unpack a download and keep its name.
        with path.open("rb") as raw:
            file = gzip.GzipFile(fileobj=raw) if raw.peek().startswith(_GZIP_MAGIC) else raw
            if file.read(4) != bytes([0, 0, _IDX_BYTES, dimensions]):
                raise ValueError(f"{path}: not an IDX file of bytes in {dimensions} dimensions")
            shape = extents.unpack(file.read(extents.size))
            if (size := math.prod(shape)) > _MOST_IDX_BYTES:
                raise ValueError(f"{path}: its header claims {size:,} bytes; the limit is 1 GiB")
            content = file.read(size + 1)
    except struct.error:
        raise ValueError(f"{path}: the file ends inside its header") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path}: not a whole gzip file: {error}") from None
    if len(content) != size:
        found = f"only {len(content):,}" if len(content) < size else "more"
        raise ValueError(f"{path}: its header promises {size:,} bytes, but {found} follow")
    return np.frombuffer(content, np.uint8).reshape(shape)


def _read_labels(path: Path, count: int) -> NDArray[np.int32]:
    labels = read_idx(path, dimensions=1)
    if len(labels) != count:
        raise ValueError(f"{path}: {len(labels):,} labels for {count:,} images")
    if labels.max() >= _CLASSES:
        raise ValueError(f"{path}: label {labels.argmax()} is {labels.max()}, not 0 to 9")
    return labels.astype(np.int32)


def enlarge(images: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Bilinear, between pixel centres, in integers: the same bytes on every machine."""
    size, whole = images.shape[1], 2 * _SIZE
    centres = (2 * np.arange(_SIZE, dtype=np.int32) + 1) * size - _SIZE
    near, share = divmod(np.clip(centres, 0, (size - 1) * whole), whole)
    far = np.minimum(near + 1, size - 1)
    out = np.empty((len(images), _SIZE, _SIZE), np.float32)
    for first in range(0, len(images), _ENLARGED_AT_ONCE):
        piece = images[first : first + _ENLARGED_AT_ONCE]
        wide = piece.take(near, 2) * (whole - share) + piece.take(far, 2) * share
        tall = wide.take(near, 1) * (whole - share)[:, None] + wide.take(far, 1) * share[:, None]
        out[first : first + _ENLARGED_AT_ONCE] = tall // whole**2
    return out
