"""Where an image lies changes nothing about how it is found and shown."""

import shutil

from containers import WRITERS, files_of, write_archive
from regionseek import Index
from regionseek.render.cards import indexed_thumbnail
from s3_server import s3  # noqa: F401


def answers(index, query):
    """All that is compared, by content id."""
    plain = index.search(query)
    # A box on an indexed image, like a thumbnail, needs its bytes again.
    boxed = index.search(id=plain[0].content_id, box=(20, 10, 120, 90))
    return (
        [(hit.content_id, hit.distance) for hit in plain],
        [(hit.content_id, hit.distance, hit.box) for hit in boxed],
        [indexed_thumbnail(hit.content_id, hit.path, 96).jpeg for hit in plain],
    )


def test_files_bytes_archives_and_a_bucket_answer_alike(s3, index, photos, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setenv("REGIONSEEK_CACHE", str(tmp_path / "cache"))
    members, query = files_of(photos), (photos / "03.jpg").read_bytes()
    expected = answers(index, query)
    assert [len(part) for part in expected] == [12, 12, 12]
    assert index.ingest().decoded == 0
    shutil.move(photos, s3.bucket)

    for number, root in enumerate(
        [*(write_archive(tmp_path / f"photos.{suffix}", members) for suffix in WRITERS), "s3://album/photos"]
    ):
        other = Index(tmp_path / f"index{number}")
        assert other.ingest(root, workers=1).decoded == 12
        assert answers(other, query) == expected, root
        again = other.ingest(root)
        assert (again.unchanged, again.decoded, again.bytes_read) == (12, 0, 0)

    added = Index(tmp_path / "added")
    assert added.add_many(members).decoded == 12
    assert answers(added, query) == expected
    assert added.add_many(members).decoded == 0
