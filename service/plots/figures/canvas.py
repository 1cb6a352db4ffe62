"""What all pictures share: their style, colours, frame and text."""

import re
import textwrap
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from core.data.spec import Label, date_text, label_text
from core.explain.dependence import Axis

# Okabe and Ito's palette, which stays distinct under each kind of colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
BLUE, ORANGE = COLOURS[:2]
INK, MUTED, GREY = "#1f2328", "#57606a", "#b8bec4"
MARKERS = "o^sDvPX*"
DASHES = ("-", "--", "-.", ":")
SCALE = "viridis"
WIDTH = 7.2  # inches
_DAY = 86_400
_DATABLE = (-3e10, 2.2e11)  # seconds: the locator rounds outwards, and must stay in years 1 to 9999

matplotlib.rcdefaults()
matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",  # text stays text, and the browser supplies the fonts
        "svg.hashsalt": "treeserve",  # equal numbers give equal bytes
        "text.parse_math": False,
        "font.size": 9.5,
        "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
        "text.color": INK,
        "axes.edgecolor": MUTED,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-5, 9),
        "grid.color": "#e6e8eb",
        "legend.frameon": False,
        "legend.fontsize": 9,
    }
)
warnings.filterwarnings("ignore", r"Glyph \d+ .* missing from font")


def text(label: Label, width: int = 30, lines: int = 1) -> str:
    """A user's text, fit for XML and for a space of so many letters."""
    whole = label_text(label)
    start = whole if len(whole) <= 2_000 else f"{whole[:1000]}…{whole[-1000:]}"
    unfit = ("Cc", "Cs", "Cn", "Zl", "Zp")
    plain = "".join(" " if unicodedata.category(each) in unfit else each for each in start)
    wide = sum(unicodedata.east_asian_width(each) in "WF" for each in plain)
    wide += sum(map(str.isupper, plain)) // 4
    width = max(4, round(width / (1 + wide / max(len(plain), 1))))
    # A name too long for a line breaks between its words: MonthlyIncome, monthly_income.
    joint = rf"(?<!\S)(?=\S{{{width + 1}}})\S{{1,{width}}}((?<=[a-z])(?=[A-Z])|(?<=[_.]))"
    spaced = re.sub(joint, r"\g<0> ", plain) if lines > 1 else plain
    wrapped = textwrap.wrap(spaced, width) or ['""']
    if len(wrapped) > lines:  # long names often differ only at their ends
        rest, tail = " ".join(wrapped[lines - 1 :]), width // 3
        last = f"{rest[: width - tail - 1].rstrip()}…{plain.rstrip()[-tail:]}"
        wrapped[lines - 1 :] = [last]
    return "\n".join(wrapped)


def number(value: float, digits: int = 4) -> str:
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


def frame(figure: Figure, x: str, y: str, height: float = 4.0, grid: bool = True) -> Axes:
    figure.set_size_inches(WIDTH, height)
    axes = figure.add_subplot()
    axes.set_xlabel(x and text(x, 56, 2))
    axes.set_ylabel(y and text(y, 40, 2))
    axes.grid(grid)
    return axes


def legend(axes: Axes, entries: Sequence[tuple[Any, str]], title: str | None = None) -> Artist:
    """Beside the axes, where it hides nothing."""
    handles, labels = zip(*entries, strict=True)
    return axes.legend(
        handles, labels, title=title, loc="upper left", bbox_to_anchor=(1.01, 1), alignment="left"
    )


def name_ticks(ruler: Ruler, labels: Sequence[str]) -> None:
    """Labels at 0, 1, 2, ..., slanted if they would collide."""
    ruler.set_ticks(range(len(labels)), labels)
    if ruler is ruler.axes.xaxis and (max(map(len, labels)) + 2) * len(labels) > 56:
        slant = 45 if len(labels) <= 12 else 90
        for label in ruler.get_ticklabels():
            label.set(rotation=slant, ha="right", va="center", rotation_mode="anchor")


def has_levels(axis: Axis) -> bool:
    return axis.kind in ("categorical", "ordered")


def feature_ticks(ruler: Ruler, axis: Axis) -> None:
    if has_levels(axis):
        name_ticks(ruler, [text(value, 24) for value in axis.values])
    elif axis.kind == "date":
        _date_ticks(ruler)
    else:
        ruler.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))


def _date_ticks(ruler: Ruler) -> None:
    """At round dates. Positions are seconds since 1970, and matplotlib counts days since then."""
    low, high = np.clip(ruler.get_view_interval(), *_DATABLE) / _DAY
    dates: Any = matplotlib.dates  # which has no annotations
    locator = dates.AutoDateLocator(minticks=3, maxticks=6)
    days = locator.tick_values(*dates.num2date([low, high])) if low < high else []
    seconds = [round(day * _DAY, 3) for day in days if low <= day <= high]
    labels = [date_text(each).replace("T", "\n") for each in seconds]
    while labels and all(label.endswith("-01") for label in labels):  # to months, then to years
        labels = [label.removesuffix("-01") for label in labels]
    ruler.set_ticks(seconds, labels)


def log_scale(axes: Axes) -> None:
    """With plain numbers: matplotlib's own labels are mathtext, which is turned off."""
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda at, _: number(at)))
    axes.xaxis.set_minor_formatter(NullFormatter())
