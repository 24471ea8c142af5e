import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from copydetect.release.batching import Batched


def while_busy(forward, inputs):
    """Each input's future, and the batch sizes, when all but the first arrive while the network runs the first."""
    sizes, begun, go = [], threading.Event(), threading.Event()

    def network(pictures):
        sizes.append(len(pictures))
        begun.set()
        go.wait()
        return forward(pictures)

    batched = Batched(network)
    with ThreadPoolExecutor(len(inputs)) as pool:
        first = pool.submit(batched, inputs[0])
        begun.wait()
        rest = [pool.submit(batched, pictures) for pictures in inputs[1:]]
        while sum(map(len, list(batched._waiting.values()))) < len(rest):
            time.sleep(0.001)
        go.set()
    return [first, *rest], sorted(sizes)


def test_waiting_calls_of_one_shape_share_a_batch_and_each_gets_its_own_rows():
    inputs = [np.full(shape, n) for n, shape in enumerate([(1, 4), (2, 4), (3, 4), (2, 9), (4, 4)])]
    answers, sizes = while_busy(np.negative, inputs)
    assert sizes == [1, 2, 9]
    assert all(np.array_equal(answer.result(), -own) for answer, own in zip(answers, inputs, strict=True))


def test_a_failed_batch_fails_each_of_its_callers_and_no_other():
    def forward(pictures):
        if len(pictures) > 1:
            raise MemoryError
        return pictures

    (first, *rest), _ = while_busy(forward, [np.ones((1, 4))] * 3)
    assert first.result().shape == (1, 4)
    for answer in rest:
        with pytest.raises(MemoryError):
            answer.result()
