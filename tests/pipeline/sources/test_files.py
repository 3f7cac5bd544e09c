import bz2
import gzip
import io
import lzma
import zipfile
from compression import zstd

import pytest

from config.errors import InputError, NotReadyError
from pipeline.sources import limits

CSV = b"id,plan\n" + b"007,Plus\n" * 50


def zipped(content, names=("export/week.csv", "README.txt", "__MACOSX/._week.csv")):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return packed.getvalue()


PACKINGS = pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped])


@PACKINGS
def test_a_packed_file_is_the_same_table(read, pack):
    plain, packed = read(CSV), read(pack(CSV))
    assert (packed.rows, packed.table.fingerprint) == (plain.rows, plain.table.fingerprint)
    assert read(CSV + b"8,Plus\n").table.fingerprint != plain.table.fingerprint


@PACKINGS
def test_a_cut_off_archive_is_not_ready(read, pack):
    with pytest.raises(NotReadyError, match="cut off"):
        read(pack(CSV)[:-12])


@PACKINGS
def test_an_archive_that_unpacks_far_too_large_is_refused(read, pack, monkeypatch):
    monkeypatch.setattr(limits, "_ANY_RATIO_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(pack(b"0" * 500_000))


def test_a_zip_of_several_tables_is_refused(read):
    with pytest.raises(InputError, match=r"'a\.csv', 'b\.csv'"):
        read(zipped(CSV, ["a.csv", "b.csv"]))


def test_every_reference_file_opens_with_no_row_set_aside(read, reference):
    sizes = {"cordillera_mobile.csv": 5075, "cell2celltrain.csv.zip": 51047, "E Commerce Dataset.xlsx": 5630}
    for path in reference.glob("*/*"):
        found = read(path=str(path))
        assert (found.faults, len(found.rows) > 600) == ([], True)
        assert len(found.rows) == sizes.get(path.name, len(found.rows))


def test_the_telco_workbook_and_its_semicolon_export_hold_the_same_values(read, reference):
    numbers = ["Latitude", "Longitude", "Monthly Charges", "Total Charges"]
    book, export = (
        read(path=str(reference / f"telco/Telco_customer_churn.{ending}"), numbers=numbers)
        for ending in ("xlsx", "csv")
    )
    assert (book.table.columns, book.rows) == (export.table.columns, export.rows)
