"""One network, called by many threads, and run in batches."""

import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

Forward = Callable[[np.ndarray], np.ndarray]


class Batched:
    """Pictures that arrive while the network is busy go through it together next. A lone call never waits."""

    def __init__(self, forward: Forward) -> None:
        self._forward = forward
        self._waiting: dict[tuple[int, ...], list[tuple[np.ndarray, Future[np.ndarray]]]] = defaultdict(list)
        self._queue, self._turn = threading.Lock(), threading.Lock()

    def __call__(self, pictures: np.ndarray) -> np.ndarray:
        answer: Future[np.ndarray] = Future()
        with self._queue:
            self._waiting[pictures.shape[1:]].append((pictures, answer))
        with self._turn:
            if not answer.done():
                self._run(pictures.shape[1:])
        return answer.result()

    def _run(self, shape: tuple[int, ...]) -> None:
        with self._queue:
            inputs, answers = zip(*self._waiting.pop(shape), strict=True)
        try:
            outputs = np.split(self._forward(np.concatenate(inputs)), np.cumsum([len(one) for one in inputs])[:-1])
        except BaseException as error:
            for answer in answers:
                answer.set_exception(error)
        else:
            for answer, output in zip(answers, outputs, strict=True):
                answer.set_result(output)
