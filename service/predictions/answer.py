"""From a request's body to its reply."""

from concurrent.futures import Executor

from fastapi import Response

from service.models.loaded import LoadedVersion
from service.predictions import replies
from service.predictions.scoring import ScoreOptions, score
from service.tables.reading import ReadOptions


def answer(
    loaded: LoadedVersion,
    body: bytes,
    media_type: str,
    reading: ReadOptions,
    options: ScoreOptions,
    executor: Executor,
) -> Response:
    most_rows = replies.most_rows(loaded, media_type, options.interval is not None)
    return replies.reply(score(loaded, body, reading, options, most_rows, executor), media_type)
