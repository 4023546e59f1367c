"""What the server counts, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter("targ_requests", "Requests", ["path", "status"], registry=registry)
        self.seconds = Histogram("targ_request_seconds", "Latency", ["path"], registry=registry)
        self.replies = Counter("targ_replies", "Replies", ["kind", "generated"], registry=registry)
        self.batches = Histogram(
            "targ_batch_size", "Turns in a batch", buckets=(1, 2, 4, 8, 16, 32), registry=registry
        )
        self.waiting = Gauge("targ_waiting_requests", "Requests in the queues", registry=registry)
        self.reloads = Counter("targ_reloads", "Of the knowledge", ["result"], registry=registry)
        self.factoids = Gauge("targ_factoids", "In the knowledge", registry=registry)
