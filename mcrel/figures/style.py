"""What all figures share: sizes for print, colours and the names of quantities."""

import re
from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import AutoLocator, LogLocator, NullFormatter

from mcrel.core.quantities import QUANTITIES, Quantity

# Okabe and Ito's colours and one of Tol's, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
MARKERS = ("o", "s", "^", "D", "v", "P", "<", ">")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
GREY = "#777777"
# The marks of points that are not to be trusted, by their status. Any other reason gets a cross.
DOUBTED: dict[str, Any] = {"color": "black", "markersize": 5.5, "linestyle": "", "fillstyle": "none"}
MARKERS_OF_STATUS = {"short of target": "s", "off exact": "D"}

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

_CARD_KEY = re.compile(r"[a-z0-9]+(_[a-z0-9]+)+")


def literal(text: object) -> str:
    """A user's label, safe from being read as mathematics."""
    return str(text).replace("$", r"\$")


def name_of(key: object) -> str:
    """A key of a card, or the name of one of its tables, as words."""
    return str(key).replace("_", " ") if _CARD_KEY.fullmatch(str(key)) else literal(key)


def symbol_of(key: str) -> str:
    """For a legend."""
    quantity = QUANTITIES.get(key, Quantity(name_of(key)))
    return f"${quantity.symbol}$" if quantity.symbol else quantity.label or quantity.long_name


def label_of(key: str) -> str:
    """For an axis."""
    long_name, units, label, symbol = QUANTITIES.get(key, Quantity(name_of(key)))
    parts = (label or long_name).strip(), symbol and f"${symbol}$", f"({units})" * (units not in ("", "1"))
    return " ".join(filter(None, parts))


def plain_ticks(axis: Axis) -> None:
    """Ordinary numbers on a logarithmic axis that spans few decades."""
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(
        LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)) if high > 5 * low else AutoLocator()
    )
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


RESOLUTION, RELEVANCE, HEAT, RATE = map(label_of, ("resolution", "relevance", "specific_heat", "rate"))
COUNT, OCCUPANCY = label_of("k"), label_of("m_k")
# In a model, as against a sample.
RELEVANCE_OF_ENERGY, TEMPERATURE = "relevance $H[E]$ (nats)", r"inverse temperature $\beta$"
