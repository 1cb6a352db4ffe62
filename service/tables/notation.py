"""How a column's numbers or dates are written, judged by its own cells and what its sender says."""

from collections import Counter
from dataclasses import dataclass, replace

import polars as pl

from core.data.spec import PLAIN, DateOrder, DecimalMark, Kind, Notation
from service.tables.cell_options import CellOptions
from service.tables.cells import Markers
from service.tables.columns import sample_of
from service.tables.dates import ORDERS, day_texts, likely_days
from service.tables.numbers import CURRENCY, OTHER_MARK, Amount, amount_in, singular

# So many cells such as 1,234 are settled by one such as 12,5. A rarer one may be a slip.
_DOUBTS_PER_PROOF = 20
_CELLS_OF_A_FILE = 2_000


@dataclass(frozen=True)
class Hints:
    """What is known of a whole table. A dataset keeps it."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] | None = None
    doubtful_points: bool = False  # it comes from where 3.750 is often 3750

    @classmethod
    def told(cls, options: CellOptions) -> "Hints":
        if options.missing is None:
            is_told = options.decimal or options.date_order
            return cls(options.decimal, options.date_order) if is_told else NO_HINTS
        markers = {marker.strip() for text in options.missing for marker in text.split(",")}
        return cls(options.decimal, options.date_order, tuple(sorted(markers - {""})))

    @classmethod
    def of(cls, frame: pl.DataFrame, options: CellOptions, semicolons: bool) -> "Hints":
        step = max(1, frame.height * frame.width // _CELLS_OF_A_FILE)
        rows = frame.iter_rows() if step == 1 else map(frame.row, range(0, frame.height, step))
        texts = [str(cell) for row in rows for cell in row if isinstance(cell, str | float)]
        if not semicolons and not any("," in text for text in texts):
            return cls.told(options)
        amounts = (amount_in(text) for text in texts if "," in text or "." in text)
        proofs = Counter(
            mark for each in amounts if each and len(each.values) == 1 for mark in each.values
        )
        doubtful = proofs[","] > proofs["."] or (semicolons and not proofs["."])
        return replace(cls.told(options), doubtful_points=doubtful)

    def over(self, trained: Notation) -> Notation:
        """The sender's word counts for more than a model's training, but adds to its markers."""
        if self.decimal:
            trained = replace(trained, decimal=self.decimal, thousands=True)
        if self.missing is not None:
            trained = replace(trained, missing=(*self.missing, *(trained.missing or ())))
        return replace(trained, date_order=self.date_order or trained.date_order)


NO_HINTS = Hints()


def new_notation(cells: pl.Series, kind: Kind, hints: Hints) -> Notation:
    """Of a column that no model has seen yet."""
    notation = notation_of(cells, kind, hints, PLAIN)
    if kind != "numeric" or cells.dtype != pl.String:
        return Notation(date_order=notation.date_order, missing=notation.missing)
    return replace(notation, unit=_unit(cells, Markers(hints.missing)))


def notation_of(cells: pl.Series, kind: Kind, hints: Hints, trained: Notation) -> Notation:
    notation = trained if hints == NO_HINTS else hints.over(trained)
    if cells.dtype != pl.String:
        return notation
    if kind == "date" and trained.date_order is None:
        return replace(notation, date_order=_date_order(cells, hints.date_order))
    return _with_marks(cells, notation, hints) if kind == "numeric" else notation


def _date_order(cells: pl.Series, told: DateOrder | None) -> DateOrder | None:
    """The order in which the most days are days of the calendar, if only one is such."""
    texts = day_texts(cells.filter(~cells.str.contains("^[0-9]{4}")).unique()).unique()
    fitting = Counter(order for text in texts for order in likely_days(text.strip()))
    best = [order for order in ORDERS if fitting[order] == max(fitting.values(), default=0)]
    return told if len(best) > 1 or told == "ymd" else best[0]


def _with_marks(cells: pl.Series, notation: Notation, hints: Hints) -> Notation:
    has_comma = cells.str.contains(",", literal=True)
    if notation.decimal == "." and not hints.doubtful_points and not has_comma.any():
        return replace(notation, thousands=False) if hints.decimal else notation
    # Sampled apart, so that the rarer mark is seen.
    with_comma = _amounts(cells.filter(has_comma))
    with_point = _amounts(cells.filter(~has_comma & cells.str.contains(".", literal=True)))
    amounts = with_comma + with_point
    doubts = sum(count for amount, count in amounts if amount.is_doubtful)
    proofs: dict[DecimalMark, float] = dict.fromkeys(OTHER_MARK, 0.0)
    for amount, count in amounts:
        if len(amount.values) == 1:
            (mark,) = amount.values
            proofs[mark] += count + doubts * (OTHER_MARK[mark] in amount.digits)
    decimal = max(proofs, key=proofs.__getitem__)
    is_mixed = proofs[OTHER_MARK[decimal]] > 0
    if proofs[decimal] and doubts <= _DOUBTS_PER_PROOF * proofs[decimal]:
        if not (is_mixed and hints.decimal):
            thousands = any(OTHER_MARK[decimal] in amount.digits for amount, _ in amounts)
            return replace(notation, decimal=decimal, thousands=thousands and not is_mixed)
    elif doubts and not hints.decimal and hints.doubtful_points and notation.decimal == ".":
        return replace(notation, decimal=None)
    return notation


def _unit(cells: pl.Series, markers: Markers) -> str:
    """The commonest. Beside 12% or 5k a bare number may be on another scale, but not beside $5."""
    is_bare = cells.str.contains(r"^[-+(]?[0-9., ]*\)?$")
    counts: dict[str, float] = {}
    spellings: dict[str, str] = {}
    for amount, count in _amounts(cells.filter(~is_bare)):
        unit = spellings.setdefault(singular(amount.unit), amount.unit)
        counts[unit] = counts.get(unit, 0) + count
    if not (unit := max(counts, key=counts.__getitem__, default="")):
        return ""
    bare = cells.filter(is_bare & cells.str.contains("[1-9]")).unique()
    return unit if CURRENCY.fullmatch(unit) or all(text in markers for text in bare) else ""


def _amounts(cells: pl.Series) -> list[tuple[Amount, float]]:
    found = ((amount_in(text), count) for text, count in sample_of(cells).items())
    return [(amount, count) for amount, count in found if amount]
