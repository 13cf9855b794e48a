"""The formats that a file's first bytes, or its ending, give away.

A key that is in `options.FORMATS` is read. Any other key is the name by which the file is refused.
"""

import re
from collections.abc import Iterable
from itertools import pairwise

HDF5, ZIP = "an HDF5 file without NWB units", "a zip archive"

# These count only if the first bytes are not plain text, since a label may well begin with BM or PAR1.
_BINARY = {
    "npy": rb"\x93NUMPY",
    "mat": rb"MATLAB \d\.\d MAT-file",
    "idx": rb"\0\0",
    ZIP: rb"PK(\x03\x04|\x05\x06)",
    HDF5: rb"\x89HDF\r\n",
    "excel": rb"\xd0\xcf\x11\xe0",
    "a Parquet file": rb"PAR1",
    "an Arrow or Feather file": rb"ARROW1|FEA1|\xff{4}",
    "an SQLite database": rb"SQLite format 3",
    "a DuckDB database": rb".{8}DUCK",
    "a file of R (RDS or RData)": rb"RD[XAB][23]\n|[XB]\n\0",
    "a Python pickle": rb"\x80[\x02-\x05]",
    "a bzip2 archive": rb"BZh\d1AY&SY",
    "an xz archive": rb"\xfd7zXZ",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "an LZ4 archive": rb"\x04\x22\x4d\x18",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a RAR archive": rb"Rar!\x1a",
    "a tar archive": rb".{257}ustar",
    "a PNG image": rb"\x89PNG",
    "a JPEG image": rb"\xff\xd8\xff",
    "a GIF image": rb"GIF8[79]a",
    "a TIFF image": rb"II\*\0|MM\0\*",
    "a WAV recording": rb"RIFF.{4}WAVE",
    "an SPSS file": rb"\$FL[23]",
    "a Stata file": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\0",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "a BAM file": rb"BAM\x01",
    "a Plexon recording": rb"PLEX",
    "a NeuroExplorer recording": rb"NEX[15]",
    "a Blackrock recording": rb"NEURAL(EV|CD)|BREVENTS",
}
_SAS = rb"\0{12}\xc2\xea\x81\x60"
_TEXT = {
    "stockholm": r"# STOCKHOLM",
    "clustal": r"(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign)\b.*(alignment|MAFFT|FORMAT|\d).*\n *\n",
    "mtx": r"%%MatrixMarket",
    "json": r'[\[{] *\n|[\[{].*[\]}]\s*\Z|\{ *"[^"\n]*" *:.*, *\n',
    "a PDF document": r"%PDF-\d",
    "an HTML page": r"(?i:<!doctype html|<html)",
    "an XML document": r"<\?xml",
    "an RTF document": r"\{\\rtf",
    "a NEXUS file": r"(?i:#NEXUS)",
    "an MSF alignment": r"!![AN]A_MULTIPLE_ALIGNMENT|PileUp\n",
    "a FASTQ file": r"@.+\n[A-Za-z.]+\n\+.*\n",
    "a SAM file": r"@(HD\tVN|SQ\tSN):",
    "a VCF file": r"##fileformat=VCF",
    "a GenBank file": r"LOCUS {5,}\S+ +\d+ (bp|aa)",
    "an ARFF file": r"(%.*\n|\n)*(?i:@relation) ",
    "a text file of GNU Octave": r"# Created by Octave",
    "a Git LFS pointer, not the data": r"version https://git-lfs",
}
_TEXT_ENDINGS = {
    **dict.fromkeys((".fa", ".fas", ".fasta", ".afa", ".faa", ".fna", ".mfa"), "fasta"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".phy", ".phylip"), "phylip"),
    ".a2m": "a2m",
    ".a3m": "a3m",
}
_MEMBERS = {
    "excel": r"xl/workbook\..*",
    "a Word document": r"word/document\.xml",
    "a Numbers spreadsheet": r"Index/.*\.iwa",
    "a PyTorch file": r".*/data\.pkl",
    "npz": r".*\.npy",
}
_CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1f]")
_LETTERS = re.compile(r"[A-Za-z0-9*.?~ -]+")
_PHYLIP = re.compile(r"(\d+)[ \t]+(\d+)[ \t]*\n\s*\S+[ \t]*[A-Za-z*.? -]{8,}\n")
_LINES_ABOVE_SEQUENCES = 200


def binary_format(head: bytes) -> str | None:
    if head.startswith(b"%PDF-"):
        return "a PDF document"
    if not _CONTROL_BYTE.search(head):
        return None
    if re.match(_SAS, head):
        return "a SAS file"
    return next((name for name, signature in _BINARY.items() if re.match(signature, head, re.DOTALL)), None)


def zipped_format(members: list[str]) -> str:
    """Workbooks and .npz files are zip archives, and are told apart by the names within."""
    if "content.xml" in members:  # OpenDocument
        return "excel"
    return next(
        (name for name, member in _MEMBERS.items() if any(re.fullmatch(member, one) for one in members)), ZIP
    )


def text_format(head: str, endings: Iterable[str], n_characters: int) -> str:
    """`head` is the start of a text of `n_characters`."""
    head = head.lstrip()
    if by_signature := next((name for name, signature in _TEXT.items() if re.match(signature, head)), None):
        return by_signature
    lines = [line.strip() for line in head.split("\n") if line.strip()]
    by_ending = next(filter(None, map(_TEXT_ENDINGS.get, endings)), None)
    if by_ending in ("fasta", "a2m", "a3m"):
        return by_ending if any(line[0] == ">" for line in lines[:_LINES_ABOVE_SEQUENCES]) else "text"
    if by_ending:
        return by_ending
    if (sizes := _PHYLIP.match(head)) and 8 <= int(sizes[2]) <= n_characters / max(int(sizes[1]), 1):
        return "phylip"
    return "fasta" if _are_named_sequences(lines) else "text"


def _are_named_sequences(lines: list[str]) -> bool:
    """Labels such as >50 begin as FASTA does. But they repeat, and follow one another."""
    names = [line for line in lines if line[0] == ">"]
    return (
        len(lines) > 1
        and lines[0][0] == ">"
        and 2 * len(set(names)) > len(names)
        and not any(one[0] == other[0] == ">" for one, other in pairwise(lines))
        and all(line[0] == ">" or _LETTERS.fullmatch(line) for line in lines)
        and any(line[0].isalpha() for line in lines)
    )
