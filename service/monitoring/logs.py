"""Log records as JSON, one to a line."""

import json
import logging
import traceback
from datetime import UTC, datetime

from service.visits import current_visit


class JsonFormatter(logging.Formatter):
    """`extra={"fields": {...}}` adds to a line."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "process": record.process,
            "message": record.getMessage().strip(),
            **getattr(record, "fields", {}),
        }
        if visit := current_visit.get(None):
            line["request_id"] = visit.id
        if record.exc_info and record.exc_info[1]:
            line["exception"] = _trace(record.exc_info[1])
        return json.dumps(line)


def _trace(error: BaseException) -> str:
    """Types and frames, causes first. Messages are left out, since they may quote a cell."""
    chain = [error]
    while (cause := chain[-1].__cause__ or chain[-1].__context__) and cause not in chain:
        chain.append(cause)
    return "\n".join(
        f"Traceback:\n{''.join(traceback.format_tb(each.__traceback__))}{type(each).__name__}"
        for each in reversed(chain)
    )
