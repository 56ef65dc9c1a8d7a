"""One thread that lives only while there is work."""

from collections.abc import Callable
from contextvars import copy_context
from threading import Event, RLock, Thread

Job = Callable[[], None]


def start_thread(job: Job, name: str) -> None:
    """Do a job in the background, with the caller's context variables: ipykernel 7.0 sends nothing without them."""
    Thread(target=copy_context().run, args=[job], name=name, daemon=True).start()


class Worker:
    """Takes jobs from `next_job`, which it calls under `lock`, until there is none."""

    def __init__(self, next_job: Callable[[], Job | None], lock: RLock, background: bool) -> None:
        self.next_job, self.lock, self.background = next_job, lock, background
        self.idle = Event()
        self.idle.set()

    def wake(self) -> None:
        """Start on the jobs. Without a background thread, do them now."""
        with self.lock:
            if not self.idle.is_set():
                return
            self.idle.clear()
        if self.background:
            start_thread(self._work, "boostlab-panel")
        else:
            self._work()

    def _work(self) -> None:
        try:
            while job := self._take():
                job()
        except BaseException:
            self.idle.set()
            raise

    def _take(self) -> Job | None:
        with self.lock:  # so that no request slips in between finding nothing and going idle
            job = self.next_job()
            if job is None:
                self.idle.set()
            return job
