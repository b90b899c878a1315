"""All that runs for one receiver, which can come and go while the service runs."""

import threading
from concurrent.futures import ThreadPoolExecutor

from smartbed_service.workers.delivery.queueing import DeliveryQueue
from smartbed_service.workers.delivery.sending import DeliverySender
from smartbed_service.workers.delivery.syncing import QueueSync


class Outlet:
    """A queue, with a thread that sends from it and one that spools it."""

    def __init__(self, queue: DeliveryQueue, sync: QueueSync, sender: DeliverySender) -> None:
        self.queue = queue
        self.sync = sync
        self.stop = threading.Event()
        self._pool = ThreadPoolExecutor(2, "integrations")
        self._jobs = [self._pool.submit(job, self.stop) for job in (sender.run, queue.keep_spooled)]

    def has_stopped(self) -> bool:
        """Whether both threads have ended. If one has failed, this raises its error."""
        ended = [job.result() for job in self._jobs if job.done()]
        return len(ended) == len(self._jobs)

    def close(self) -> None:
        """Wait for the threads, and let go of the spool."""
        self.stop.set()
        self._pool.shutdown()
        self.queue.close()
