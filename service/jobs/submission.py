"""What every call that starts a job shares."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Query, Response
from fastapi.concurrency import run_in_threadpool
from sqlalchemy.orm import Session

from service.dependencies import DatabaseDep, SettingsDep, held
from service.jobs import store
from service.jobs.schemas import Job
from service.jobs.watcher import JobWatcher
from service.records import JobKind

WatcherDep = Annotated[JobWatcher, held("watcher")]
Wait = Annotated[
    float,
    Query(ge=0, le=600, description="Hold the reply until the job ends, at most so many seconds."),
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        pattern=r"^[ -~]{1,255}$",
        description="A retry with the same key and body gives the first job again.",
    ),
]


@dataclass
class Submission:
    response: Response
    database: DatabaseDep
    watcher: WatcherDep
    settings: SettingsDep
    wait: Wait = 0
    key: IdempotencyKey = None

    async def submit(
        self,
        kind: JobKind,
        request: store.Request,
        resolve: Callable[[Session, store.Request], store.Request],
    ) -> Job:
        job = await run_in_threadpool(
            store.submit,
            self.database,
            kind,
            request,
            resolve,
            self.key,
            self.settings.max_queued_jobs,
        )
        self.response.headers["Location"] = f"/v1/jobs/{job.id}"
        return await self.watcher.wait(Job.of(job), self.wait)


SubmissionDep = Annotated[Submission, Depends()]
