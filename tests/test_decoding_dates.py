import zlib
from datetime import datetime

import pytest
from PIL import Image

from regionseek.imaging import decode
from test_decoding_samples import (
    camera_exif,
    camera_raw,
    encode,
    photoshop,
    photoshop_resource,
    scene,
    tiff,
    with_chunk,
)

ORIGINAL, DIGITIZED, EDITED = 36867, 36868, 306
JUNE = datetime(2019, 6, 15, 10, 20, 30)
IPTC = b"\x1c\x02\x00\x00\x02\x00\x04\x1c\x02\x37\x00\x0820190615\x1c\x02\x3c\x00\x0b102030+0200"


def exif_with(tags):
    exif = Image.Exif()
    exif[EDITED] = "2024:01:01 01:01:01"
    exif[0x8769] = tags
    return exif.tobytes()


def xmp_with(name, as_attribute=False, written="2019-06-15T10:20:30+02:00"):
    description = f'<rdf:Description {name}="{written}"/>' if as_attribute else f"<{name}>{written}</{name}>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF>{description}</rdf:RDF></x:xmpmeta>'.encode()


def taken(format="JPEG", **options):
    return decode(encode(scene(), format, **options)).taken


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2019:06:15 10:20:30.27", JUNE),
        ("2019:06:15 10:20:30-05:30", JUNE),
        ("2019/06/15 10:20:30", JUNE),
        ("2019.06.15 10.20.30", JUNE),
        ("2019-06-15T10:20:30Z", JUNE),
        ("2019:06:15:10:20:30", JUNE),
        ("20190615_102030", JUNE),
        ("2019: 6:15  9: 2: 3", datetime(2019, 6, 15, 9, 2, 3)),
        ("2019:06:15 10:20", datetime(2019, 6, 15, 10, 20)),
        ("2019:06:15 10:20:30 PM", JUNE.replace(hour=22)),
        ("2019:06:30 24:04:20", datetime(2019, 6, 30, 0, 4, 20)),
        ("2019:06:15", datetime(2019, 6, 15)),
        ("2019-06-15+02:00", datetime(2019, 6, 15)),
        ("2019-06-15-05:00", datetime(2019, 6, 15)),
        ("2019:06:15   :  :  ", datetime(2019, 6, 15)),
        ("2019:06:15 99:99:99", datetime(2019, 6, 15)),
        ("Sat, 15 Jun 2019 10:20:30 +0200", JUNE),
        ("Sat Jun 15 10:20:30 2019\n", JUNE),
        ("15 Jun 2019", datetime(2019, 6, 15)),
        ("Sat 15 Jun 2019 10:20:30 PM CEST", JUNE.replace(hour=22)),
        ("2019:02:30 10:20:30", None),
        ("06/07/2019", None),  # June or July
        ("1560594030", None),
    ],
)
def test_spellings(written, meant):
    assert taken(exif=exif_with({ORIGINAL: written})) == meant


def test_the_best_date_wins_and_the_last_edit_never_does():
    other = "2001:01:01 01:01:01"
    assert taken(exif=exif_with({ORIGINAL: other}), xmp=xmp_with("exif:DateTimeOriginal")) == datetime(
        2001, 1, 1, 1, 1, 1
    )
    assert taken(exif=exif_with({DIGITIZED: other}), xmp=xmp_with("photoshop:DateCreated")) == JUNE
    assert taken(exif=exif_with({ORIGINAL: "0000:00:00 00:00:00", DIGITIZED: "2019:06:15 10:20:30"})) == JUNE
    assert taken(exif=exif_with({}), xmp=xmp_with("xmp:ModifyDate")) is None


@pytest.mark.parametrize("as_attribute", [False, True])
@pytest.mark.parametrize("name", ["exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate"])
def test_xmp_properties(name, as_attribute):
    assert taken(xmp=xmp_with(name, as_attribute)) == JUNE


@pytest.mark.parametrize("format", ["WEBP", "AVIF", "HEIF", "JXL"])
def test_xmp_in_other_formats(format):
    assert taken(format, xmp=xmp_with("exif:DateTimeOriginal")) == JUNE


def test_xmp_in_tiff_and_photoshop_files():
    xmp = xmp_with("exif:DateTimeOriginal")
    assert decode(tiff(scene(), extratags=[(700, "B", len(xmp), xmp)])).taken == JUNE
    assert decode(photoshop(scene(), resources=photoshop_resource(1060, xmp))).taken == JUNE


def test_iptc():
    segment = b"Photoshop 3.0\0" + photoshop_resource(1028, IPTC)
    assert taken(extra=b"\xff\xed" + (len(segment) + 2).to_bytes(2) + segment) == JUNE
    as_numbers = memoryview(IPTC.ljust(40, b"\0")).cast("I").tolist()  # as Photoshop declares them
    for tag in (33723, "B", len(IPTC), IPTC), (33723, "I", len(as_numbers), as_numbers):
        assert decode(tiff(scene(), extratags=[tag])).taken == JUNE


def raw_profile(name, data):
    return b"Raw profile type %s\0\0" % name + zlib.compress(
        b"\n%s\n%8d\n%s\n" % (name, len(data), data.hex().encode())
    )


@pytest.mark.parametrize("at_end", [False, True])
@pytest.mark.parametrize(
    ("kind", "payload"),
    [
        (b"tEXt", b"Creation Time\0Sat, 15 Jun 2019 10:20:30 GMT"),
        (b"iTXt", b"XML:com.adobe.xmp\0\0\0\0\0" + xmp_with("photoshop:DateCreated")),
        (b"iTXt", b"XML:com.adobe.xmp\0\1\0en\0\0" + zlib.compress(xmp_with("photoshop:DateCreated"))),
        (b"eXIf", exif_with({ORIGINAL: "2019:06:15 10:20:30"})[6:]),
        (b"zTXt", raw_profile(b"exif", exif_with({ORIGINAL: "2019:06:15 10:20:30"}))),
        (b"zTXt", raw_profile(b"iptc", IPTC)),
    ],
    ids=["time", "xmp", "packed xmp", "exif", "hex exif", "hex iptc"],
)
def test_png_text(kind, payload, at_end):
    assert decode(with_chunk(encode(scene(), "PNG"), kind, payload, at_end=at_end)).taken == JUNE


def test_compressed_metadata_in_jpeg_xl():
    data = encode(scene(), "JXL", exif=camera_exif(), compress_metadata=True)
    assert b"brobExif" in data
    assert decode(data).taken == datetime(2021, 3, 4, 5, 6, 7)
    assert taken("JXL", xmp=xmp_with("exif:DateTimeOriginal"), compress_metadata=True) == JUNE


@pytest.mark.parametrize("signature", [b"IIRO", b"IIRS", b"IIU\0"], ids=["ORF", "older ORF", "RW2"])
def test_raw_files_that_are_tiff_under_another_signature(signature):
    assert decode(signature + camera_raw(scene())[4:]).taken == datetime(2020, 2, 3, 4, 5, 6)


def test_a_raw_file_without_a_date_has_none():
    assert decode(camera_raw(scene()).replace(b"2020:02:03 04:05:06", b"0000:00:00 00:00:00")).taken is None
