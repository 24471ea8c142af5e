import threading

import pytest

from copydetect.detector import Detector
from copydetect.detector.workers import TOGETHER, Workers
from copydetect.photos import decode
from copydetect.release.encoder import Encoder


@pytest.fixture
def workers():
    yield (two := Workers(2))
    two.close()


def test_an_idle_thread_takes_a_share_of_a_lone_job(workers):
    both = threading.Barrier(2, timeout=30)

    def square(number):
        both.wait()
        return number**2

    assert list(workers.map(lambda numbers: workers.share(square, numbers), [(2, 3)])) == [[4, 9]]


def test_jobs_that_fill_every_thread_do_their_own_shares(workers):
    both = threading.Barrier(2, timeout=30)

    def job(first):
        both.wait()
        done = workers.share(lambda number: (number, threading.current_thread()), range(first, first + 3))
        both.wait()
        return [number for number, thread in done if thread is threading.current_thread()]

    assert list(workers.map(job, (0, 10))) == [[0, 1, 2], [10, 11, 12]]


def test_a_share_that_fails_fails_its_job(workers):
    with pytest.raises(ZeroDivisionError):
        list(workers.map(lambda numbers: workers.share(lambda number: 1 / number, numbers), [(0, 1, 2)]))


def test_results_that_are_ready_come_together_and_those_before_a_failure_come_first(workers):
    last = threading.Event()

    def work(number):
        if number == 0:
            assert last.wait(30)
        if number == TOGETHER + 3:
            last.set()
        return 1 / (TOGETHER + 2 - number) and number

    runs = workers.runs(work, range(TOGETHER + 4), ahead=TOGETHER)
    assert [next(runs), next(runs)] == [list(range(TOGETHER)), [TOGETHER, TOGETHER + 1]]
    with pytest.raises(ZeroDivisionError):
        next(runs)


def test_no_result_waits_for_a_later_one(workers):
    taken = threading.Event()
    runs = workers.runs(lambda number: number and taken.wait(30), (0, 1))
    assert next(runs) == [0]
    taken.set()
    assert list(runs) == [[True]]


def test_a_lone_claim_is_described_on_two_cores_as_on_one(starter, entry, monkeypatch):
    alone = starter.describe([decode(entry("claim", 0).source)])[0]
    both = threading.Barrier(2, timeout=30)

    def meeting(half):
        return lambda *given: (both.wait(), half(*given))[1]

    for name in ("_parts_of", "_described"):
        monkeypatch.setattr(Encoder, name, meeting(getattr(Encoder, name)))
    with Detector.temporary(starter, threads=2) as detector:
        [result] = detector.add([entry("claim", 0)])
        [shared] = detector.archive.vectors.descriptions(starter.encoder_id, [result.record.digest]).values()
    assert len(shared.parts) == 5 and shared.to_bytes() == alone.to_bytes()
