from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel
from sqlalchemy import select, update

from service.clock import now
from service.errors import Conflict, TooMany
from service.jobs import store
from service.jobs.queue import Queue
from service.records import JobKind, JobRecord, ModelRecord


class Body(BaseModel):
    number: int = 0


@pytest.fixture
def queue(database):
    return Queue(database, lease_seconds=60)


def submit(database, key=None, max_queued=100):
    return store.submit(
        database, JobKind.TRAINING, Body(), lambda _, body: body, key, max_queued
    ).id


def find(database, job_id):
    with database.read() as session:
        return store.find(session, job_id)


def expire_leases(database):
    with database.write() as session:
        session.execute(update(JobRecord).values(lease_ends_at=now(-1)))


def make_a_model(session, job_id):
    session.add(ModelRecord(name=job_id, last_version=1))
    session.flush()
    return Body(number=1)


def models(database):
    with database.read() as session:
        return session.scalars(select(ModelRecord.name)).all()


def test_jobs_are_claimed_oldest_first(database, queue):
    submitted = [submit(database) for _ in range(3)]
    assert [queue.claim("working").job_id for _ in submitted] == submitted
    assert queue.claim("working") is None


def test_racing_workers_claim_each_job_once(database, queue):
    submitted = [submit(database) for _ in range(30)]

    def drain(_):
        return [claim.job_id for claim in iter(lambda: queue.claim("working"), None)]

    with ThreadPoolExecutor(4) as pool:
        claimed = [job_id for some in pool.map(drain, range(4)) for job_id in some]
    assert sorted(claimed) == sorted(submitted)


def test_racing_submissions_of_one_key_make_one_job(database):
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(lambda _: submit(database, "key"), range(8)))) == 1


def test_a_renewed_lease_is_not_recovered(database, queue):
    submit(database)
    claim = queue.claim("working")
    assert queue.recover_expired() == []
    expire_leases(database)
    assert queue.renew(claim, "working", 1, 2)
    assert queue.recover_expired() == []


def test_a_worker_that_lost_its_lease_changes_nothing(database, queue):
    job_id = submit(database)
    stale = queue.claim("working")
    expire_leases(database)
    assert queue.recover_expired() == [job_id]
    fresh = queue.claim("working")

    assert not queue.holds(stale)
    assert not queue.renew(stale, "working", 1, 2)
    assert not queue.succeed(stale, make_a_model, 2)
    assert not queue.fail(stale, "wrong", "")
    assert not queue.crash(stale, "it died")
    assert not queue.hand_back(stale)
    job = find(database, job_id)
    assert (job.state, job.attempts, job.done, models(database)) == ("running", 2, 0, [])

    assert queue.succeed(fresh, make_a_model, 2)
    assert not queue.succeed(fresh, make_a_model, 2)
    assert (find(database, job_id).result, models(database)) == ({"number": 1}, [job_id])


def test_the_third_expired_lease_fails_the_job(database, queue):
    job_id = submit(database)
    for state in ("queued", "queued", "failed"):
        queue.claim("working")
        expire_leases(database)
        queue.recover_expired()
        assert find(database, job_id).state == state


def test_a_job_does_not_end_without_its_result(database, queue):
    def break_halfway(session, job_id):
        make_a_model(session, job_id)
        raise MemoryError

    job_id = submit(database)
    with pytest.raises(MemoryError):
        queue.succeed(queue.claim("working"), break_halfway, 1)
    assert (find(database, job_id).state, models(database)) == ("running", [])


def test_whichever_of_cancel_and_success_comes_first_stands(database, queue):
    cancelled, succeeded = submit(database), submit(database)
    first, second = queue.claim("working"), queue.claim("working")
    assert queue.succeed(second, make_a_model, 1)
    with database.write() as session:
        store.cancel(session, cancelled)
        with pytest.raises(Conflict):
            store.cancel(session, succeeded)
    assert not queue.succeed(first, make_a_model, 1)
    assert models(database) == [succeeded]


def test_callers_at_the_same_time_cannot_overfill_the_queue(database, queue):
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(submit, database, max_queued=3) for _ in range(16)]
    assert sum(isinstance(each.exception(), TooMany) for each in tries) == 13
    queue.claim("working")
    assert submit(database, max_queued=3)
