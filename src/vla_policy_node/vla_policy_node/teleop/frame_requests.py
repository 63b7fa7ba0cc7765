"""Frame requests for a real-time arm's bag, from a thread of their own: no command waits for a camera."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from vla_core.cancellation import Cancellation
from vla_ros.clients import BlockingServiceClient


@contextmanager
def requesting_frames(observe: BlockingServiceClient, fps: int) -> Iterator[None]:
    """The robot records each frame that it is asked for. A lost camera ends the lease, and is raised here too."""
    ended = Cancellation()

    def request_frames() -> None:
        due = time.monotonic()
        while not ended.wait(due - time.monotonic()):
            observe.checked(all_cameras=True)
            due = max(due + 1 / fps, time.monotonic())

    with ThreadPoolExecutor(1) as pool:
        requests = pool.submit(request_frames)
        try:
            yield
        finally:
            ended.set()
    requests.result()
