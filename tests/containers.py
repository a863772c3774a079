"""Archives made from pairs of a name and bytes."""

import io
import json
import tarfile
import warnings
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from scenes import scene

IMAGE = pa.struct([("bytes", pa.binary()), ("path", pa.string())])


def jpeg(seed, size=(48, 32)):
    Image.fromarray(scene(seed, size)).save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def files_of(folder):
    return [(path.relative_to(folder).as_posix(), path.read_bytes()) for path in sorted(folder.rglob("*.jpg"))]


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, warnings.catch_warnings(action="ignore"):
        for name, data in members:
            archive.writestr(name, data)
    return path


def write_tar(path, members, mode="w"):
    with tarfile.open(path, mode, format=tarfile.GNU_FORMAT) as archive:
        for name, data in members:
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return path


def write_parquet(path, members, features=None, group_rows=5, **columns):
    images = pa.array([{"bytes": data, "path": name} for name, data in members], IMAGE)
    described = {"info": {"features": {"image": {"_type": "Image"}} | (features or {})}}
    table = pa.table({"image": images} | columns, metadata={"huggingface": json.dumps(described)})
    pq.write_table(table, path, row_group_size=group_rows)
    return path


WRITERS = {"zip": write_zip, "tar": write_tar, "parquet": write_parquet}


def write_archive(path, members):
    return WRITERS[path.suffix[1:]](path, members)
