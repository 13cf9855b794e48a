"""The words or the characters of a text, as a sample."""

from array import array
from collections import Counter, defaultdict
from itertools import count

import numpy as np
import regex

from mcrel.core.errors import InputError, naming_its_file
from mcrel.profile import GroupedProfile
from mcrel.readers.files import UserFile, recognised
from mcrel.readers.options import DETECT, TableOptions
from mcrel.readers.samples import Sample
from mcrel.readers.text import FilePath, shown

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:'[\p{L}\p{M}\p{N}]+)*")
_CHARACTER = regex.compile(r"[\p{L}\p{N}]\p{M}*")
# Scripts that are written without spaces, and a length that few of their words pass.
_UNSPACED = (
    (regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]"), 4),
    (regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"), 12),
)
_SHARE_TOO_LONG = 0.25


@naming_its_file
def read_words(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """The words of a text. A word is a run of letters or digits, with any apostrophes inside it. Case is ignored.

    The profile keeps their order, so `analysis.measure` and `compare` take only long blocks of them as independent.

    Parameters
    ----------
    path
        Plain text. One in a script without spaces, such as Chinese, gets a warning.
    options
        Only `encoding` and `skip_rows` apply.

    Returns
    -------
    Sample

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("hamlet.txt").write_text("To be, or not to be")
    >>> read_words("hamlet.txt").profile
    Profile(k=[1, 2], m=[2, 2])
    """
    file = recognised(path, options, "prose", ("text",))
    sample, counts = _counted(file, _WORD, "words")
    too_long = {
        word: times * len(word)
        for script, longest in _UNSPACED
        for word, times in counts.items()
        if len(word) > longest and script.search(word)
    }
    if sum(too_long.values()) > _SHARE_TOO_LONG * sum(times * len(word) for word, times in counts.items()):
        file.warn(
            f"this script has no spaces, so clauses such as {shown(next(iter(too_long)))} are counted as words; "
            "give --characters, or put spaces between the words"
        )
    return sample


@naming_its_file
def read_characters(path: FilePath, options: TableOptions = DETECT) -> Sample:
    """The letters and digits of a text, each with its accents. Case, spaces and punctuation are ignored.

    The profile keeps their order, as that of `read_words` does.

    Parameters
    ----------
    path
        Plain text.
    options
        Only `encoding` and `skip_rows` apply.

    Returns
    -------
    Sample

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("spell.txt").write_text("Abracadabra!")
    >>> read_characters("spell.txt").profile
    Profile(k=[1, 2, 5], m=[2, 2, 1])
    """
    file = recognised(path, options, "prose", ("text",))
    return _counted(file, _CHARACTER, "characters")[0]


def _counted(file: UserFile, unit: regex.Pattern[str], units: str) -> tuple[Sample, Counter[str]]:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    text = array("q")
    file.options.check_unused("prose", but=("encoding", "skip_rows"))
    for line in file.lines(file.options.skip_rows):
        text.extend(map(numbers.__getitem__, unit.findall(line.casefold().replace("’", "'"))))
    if not text:
        raise InputError(f"there are no {units}")
    states = np.asarray(text)
    counts = Counter(dict(zip(numbers, np.bincount(states).tolist(), strict=True)))
    commonest = ", ".join(shown(word) for word, _ in counts.most_common(3))
    description = f"{len(states):,} {units}, in any case; the commonest are {commonest}"
    return Sample(GroupedProfile.from_text(states), description), counts
