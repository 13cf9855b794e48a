"""Named sequences, from the formats of alignments."""

import io
import re
from collections import defaultdict
from contextlib import suppress

from mcrel.core.errors import InputError
from mcrel.readers.files import UserFile
from mcrel.readers.options import FORMATS, override
from mcrel.readers.text import shown, some

Records = list[tuple[str, str]]

NAMES = {
    "fasta": "FASTA",
    "a2m": "A2M",
    "a3m": "A3M",
    "clustal": "Clustal",
    "phylip": "PHYLIP",
    "stockholm": "Stockholm",
}
_INSERTIONS = str.maketrans("", "", "abcdefghijklmnopqrstuvwxyz.")
_ANNOTATION = re.compile(
    r"(ss_(pred|conf|dssp)|sa_(dssp|pred|conf)|aa_(pred|dssp)|\S*_consensus|Consensus)(\s|$)"
)
_PHYLIP_STYLES = ("phylip-relaxed", "phylip", "phylip-sequential")


def read_sequences(file: UserFile) -> tuple[Records, str]:
    """Names and sequences, in upper case and with - for every gap, and a note on what was left out."""
    file.options.check_unused("an alignment", but=("encoding", "skip_rows"))
    lines = [line.rstrip().expandtabs() for line in file.lines(file.options.skip_rows)]
    if file.format in ("fasta", "a2m", "a3m"):
        records, note = _from_fasta(file, [line.strip() for line in lines if line])
    else:
        records, note = _from_blocks(file.format, "\n".join(lines).lstrip() + "\n"), ""
    if not any(letters for _, letters in records):
        raise InputError("there are no sequences")
    return [(name, letters.upper().replace(".", "-")) for name, letters in records], note


def fits_without_insertions(file: UserFile) -> bool:
    """Whether a ragged FASTA file would be an alignment if it were read as A3M."""
    records = _match_states(_fasta_records(list(file.lines()))) if file.format == "fasta" else []
    return len({len(row) for _, row in records}) == 1


def _fasta_records(lines: list[str]) -> Records:
    from Bio.SeqIO.FastaIO import SimpleFastaParser

    return list(SimpleFastaParser(iter(lines)))


def _match_states(records: Records) -> Records:
    return [(name, row.translate(_INSERTIONS)) for name, row in records if not _ANNOTATION.match(name)]


def _from_fasta(file: UserFile, lines: list[str]) -> tuple[Records, str]:
    above = next((at for at, line in enumerate(lines) if line[0] == ">"), len(lines))
    records, note = _fasta_records(lines[above:]), f"; skipped {some(above, 'line')} above it" * bool(above)
    if above and records and len(lines[above - 1]) == len(records[0][1]) and " " not in lines[above - 1]:
        file.warn(f"{shown(lines[above - 1])} is skipped, but may be a sequence without a name; give it one")
    if file.format == "fasta":
        if annotations := [name for name, _ in records if _ANNOTATION.match(name)]:
            file.warn(
                f"{shown(annotations[0])} is read as a sequence; if it is not, {override('format', 'a3m')}"
            )
        return records, note
    kept = _match_states(records)
    if kept and not any(row.strip("-") for _, row in kept):
        raise InputError(
            f"every letter is in lower case, which marks an insertion; {override('format', 'fasta')}"
        )
    return kept, f"{note}; left out insertions and {some(len(records) - len(kept), 'row')} of annotation"


def _from_blocks(format: str, text: str) -> Records:
    from Bio import AlignIO

    if format == "stockholm":  # its annotation is not needed, and so need not be complete
        text = re.sub(r"^#=.*\n", "", text, flags=re.MULTILINE)
    faults = []
    for style in _PHYLIP_STYLES if format == "phylip" else (format,):
        try:
            found = list(AlignIO.parse(io.StringIO(text), style))
        except (ValueError, AssertionError, IndexError, StopIteration, RuntimeError) as error:
            faults.append(" ".join(str(error).split()))
            continue
        if len(found) != 1:
            raise InputError("the file must hold one alignment")
        if format == "stockholm" and text.split()[-1] != "//":
            raise InputError("the file must hold one alignment, which ends with the line //")
        records = [(record.id, str(record.seq)) for record in found[0]]
        if format != "phylip" or text.split()[:2] == [str(len(records)), str(len(records[0][1]))]:
            return records
    # Biopython does not say which sequence is of another length. As records, the caller will.
    if format != "phylip" and len({len(row) for _, row in _joined_by_name(text)}) > 1:
        return _joined_by_name(text)
    with suppress(ValueError):
        if format == "phylip" and (records := _one_after_another(text)):
            return records
    cause = faults[0] if faults else "its first line gives other sizes"
    raise InputError(
        f"this cannot be read as {FORMATS[format]}: {cause}; correct it, or {override('format')}"
    )


def _joined_by_name(text: str) -> Records:
    pieces: dict[str, str] = defaultdict(str)
    for name, letters in re.findall(r"^([^#\s]\S*) +(\S+)", text.split("\n", 1)[1], re.MULTILINE):
        pieces[name] += letters
    return list(pieces.items())


def _one_after_another(text: str) -> Records:
    """Sequential PHYLIP with names of any length, as PAML writes it, for which Biopython has no reader."""
    words = iter(text.split())
    n_sequences, length, records = int(next(words, "")), int(next(words, "")), []
    for name in words:
        letters = ""
        while len(letters) < length and (word := next(words, "")):
            letters += word
        records.append((name, letters))
    return records if [len(letters) for _, letters in records] == [length] * n_sequences else []
