"""The Prometheus metrics of one process."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info, ProcessCollector

from copydetect.detector import Result

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.6, 1, 2.5, 5, 15, 60)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("copydetect_requests", "Requests answered", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "copydetect_request_seconds", "Time to answer a request", ["route"], buckets=_SECONDS, registry=registry
        )
        self.steps = Histogram(
            "copydetect_step_seconds", "Time for a step of one photo", ["step"], buckets=_SECONDS, registry=registry
        )
        self.photos = Counter("copydetect_photos", "Photos answered", ["verdict"], registry=registry)
        self.pending = Gauge("copydetect_pending_requests", "Requests being judged, or waiting", registry=registry)
        self.queue = Gauge("copydetect_review_queue", "Matches that await a reviewer", registry=registry)
        self.backlog = Gauge("copydetect_webhook_backlog", "Events that the slowest receiver is due", registry=registry)
        self.release = Info("copydetect_release", "The live release", registry=registry)

    def count(self, result: Result) -> None:
        self.photos.labels(result.verdict).inc()
        for step, seconds in result.timings.items():
            self.steps.labels(step).observe(seconds)
