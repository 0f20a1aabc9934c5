"""Naming a file that was given where text is expected."""

from pathlib import Path

_AS_CSV = 'save it as CSV ("CSV UTF-8" in a spreadsheet)'
_AS_TABLE = "features can be one array in a .npy file, and all else is text"
_BY_START = {
    b"\xd0\xcf\x11\xe0": f"an Excel .xls or other Office file; {_AS_CSV}",
    b"\x89HDF": f"an HDF5 file; {_AS_TABLE}",
    b"\x93NUMPY": "a NumPy array, which is read as features if its name ends in .npy",
    b"MATLAB ": "a MATLAB file, which is read as features if its name ends in .mat",
    b"PAR1": "a Parquet file; export it as CSV",
    b"ARROW1": "an Arrow file; export it as CSV",
    b"SQLite format": "an SQLite database; export it as CSV",
    b"\x1f\x8b": "a gzip archive; unpack it",
    b"BZh9": "a bzip2 archive; unpack it",
    b"\xfd7zXZ": "an xz archive; unpack it",
    **{bytes([0x80, protocol]): f"a Python pickle; {_AS_TABLE}" for protocol in (2, 3, 4, 5)},
    b"%PDF-": "a PDF; give plain text",
    b"{\\rtf": "rich text (RTF); save it as plain text",
    b"\xff\xd8\xff": "a JPEG photo",
    b"\x89PNG": "a PNG picture",
}
# These are all zip archives, told apart by a name inside.
_BY_MEMBER = {
    b"xl/workbook": f"an Excel workbook (.xlsx); {_AS_CSV}",
    b"opendocument.spreadsheet": f"an OpenDocument spreadsheet (.ods); {_AS_CSV}",
    b"Index/Document.iwa": f"a Numbers or Pages document; {_AS_CSV}",
    b"word/document": "a Word document (.docx); save it as plain text",
    b".npy": f"a NumPy .npz archive; {_AS_TABLE}",
    b"data.pkl": f"a PyTorch file; {_AS_TABLE}",
}


def kind_of(path: Path) -> str | None:
    """What it is, and what to do about it. None for what may be text."""
    if not path.is_file():  # A pipe can be read only once.
        return None
    with path.open("rb") as file:
        start = file.read(4096)
        if not start.startswith(b"PK\x03\x04"):
            return next((kind for mark, kind in _BY_START.items() if start.startswith(mark)), None)
        file.seek(max(0, path.stat().st_size - 65_536))
        names = start + file.read()
    other = f"a zip archive ({path.suffix}); unpack it, or {_AS_CSV}"
    return next((kind for mark, kind in _BY_MEMBER.items() if mark in names), other)
