"""Predictions as JSON objects, with no Python loop over the rows.

All the numbers are spelt in one call, and one format operation sets them into the rows' templates.
"""

import numpy as np
import orjson

from core.data.spec import Target, label_text
from core.predict.predictor import Predictions

_NUMBERS_AT_ONCE = 20_000  # other requests get a turn between such parts


class JsonWriter:
    def __init__(self, target: Target) -> None:
        self._openings = [b'{"prediction":' + _literal(label) for label in target.classes]
        shares = b",".join(_literal(label_text(label)) + b":%b" for label in target.classes)
        self._closing = b',"probabilities":{' + shares + b"}}"
        self.longest_label = max(map(len, self._openings), default=0)
        self.bytes_of_keys = len(self._closing)

    def rows(self, predictions: Predictions) -> bytes:
        """The objects with commas between them, but no brackets around."""
        outcomes, numbers, bounds = predictions
        template = b'{"prediction":%b}'
        if bounds is not None:
            template = b'{"prediction":%b,"lower":%b,"upper":%b}'
            numbers = np.column_stack([outcomes, bounds])
        table = outcomes[:, None] if numbers is None else numbers
        parts, size = [], max(1, _NUMBERS_AT_ONCE // table.shape[1])
        for low in range(0, len(table), size):
            part = table[low : low + size]
            if self._openings:
                openings = map(self._openings.__getitem__, outcomes[low : low + size].tolist())
                templates = (self._closing + b",").join(openings) + self._closing
            else:
                templates = b",".join([template] * len(part))
            spelt = orjson.dumps(part.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
            parts.append(templates % tuple(spelt[1:-1].split(b",")))
        return b",".join(parts)


def _literal(value: object) -> bytes:
    return orjson.dumps(value).replace(b"%", b"%%")
