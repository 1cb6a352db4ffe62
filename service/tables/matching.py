"""Finding a model's features among the names that a request or a table has."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

from service.tables.cells import folded, listed, shown, unique_index

# Comparing names takes the square of their length.
_COMPARED_NAMES = 2_000
_COMPARED_LENGTH = 100


def match_names(wanted: Sequence[str], given: Collection[str]) -> list[str | None]:
    """For each wanted name, the equal given one, or else the only one equal but for case."""
    exact = set(wanted).intersection(given)
    spare = [name for name in given if name not in exact]
    spare_index = unique_index(map(folded, spare))
    unmatched = [name for name in wanted if name not in exact]
    matches = {name: name for name in exact} | {
        unmatched[position]: spare[spare_index[key]]
        for key, position in unique_index(map(folded, unmatched)).items()
        if key in spare_index
    }
    return [matches.get(name) for name in wanted]


def nearest_hint(name: str, candidates: Iterable[str]) -> str:
    """A sentence that names the nearest candidate, or the first few if none is near."""
    names = list(islice(candidates, _COMPARED_NAMES))
    by_key = {folded(each[:_COMPARED_LENGTH]): each for each in names}
    if nearest := get_close_matches(folded(name[:_COMPARED_LENGTH]), by_key, n=1):
        return f"The nearest name is {shown(by_key[nearest[0]])}."
    return f"Other names there: {listed(names, 10)}." if names else "Nothing there is like it."
