"""What all figures share: sizes for print, colours and the names of quantities."""

import re
from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

# Okabe and Ito's colours and one of Tol's, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
MARKERS = ("o", "s", "^", "D", "v", "P", "<", ">")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
GREY = "#777777"
FAILED: dict[str, Any] = {"marker": "x", "color": "black", "markersize": 6, "linestyle": ""}

WIDTHS = {"column": 8.6, "page": 17.8}  # in cm
FONT_SIZE, SMALL_FONT_SIZE = 8, 7  # in points
SETTINGS: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "legend.fontsize": SMALL_FONT_SIZE,
    "legend.title_fontsize": SMALL_FONT_SIZE,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.0,
    "lines.markeredgewidth": 0.7,
    # Journals refuse Matplotlib's default Type 3 fonts.
    "pdf.fonttype": 42,
    "ps.fonttype": 42,
}

RESOLUTION = "resolution $H[s]$ (nats)"
RELEVANCE = "relevance $H[k]$ (nats)"
RELEVANCE_OF_ENERGY = "relevance $H[E]$ (nats)"
HEAT = r"specific heat $\beta^2\,\mathrm{Var}\,E$"
TILT, TEMPERATURE = r"tilt $\beta$", r"inverse temperature $\beta$"
COUNT, OCCUPANCY = "count $k$", "states seen $k$ times, $m_k$"
RATE = r"rate $-\ln P\,/\,n$ (nats)"
_SYMBOLS = {
    "mu": r"\mu",
    "beta": r"\beta",
    "relevance_tilt": r"\lambda",
    "n": "n",
    "n_beta": r"n\beta",
    "l": "l",
}
_TITLES = {"mu": "exponent", "beta": "tilt", "relevance_tilt": "tilt of the relevance", "n": "size"}
_WORDS = {"n_states": "number of states"}
_CARD_KEY = re.compile(r"[a-z0-9]+(_[a-z0-9]+)+")


def literal(text: object) -> str:
    """A user's label, safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def name_of(key: object) -> str:
    """A key of a card, or the name of one of its tables, as words."""
    return str(key).replace("_", " ") if _CARD_KEY.fullmatch(str(key)) else literal(key)


def symbol_of(key: str) -> str:
    return f"${_SYMBOLS[key]}$" if key in _SYMBOLS else _WORDS.get(key, name_of(key))


def title_of(key: str) -> str:
    return f"{_TITLES.get(key, '')} {symbol_of(key)}".strip()


def plain_ticks(axis: Axis) -> None:
    """Ordinary numbers on a logarithmic axis that spans few decades."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)) if high > 5 * low else AutoLocator()
    )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
