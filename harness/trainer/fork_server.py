"""The fork server imports this last, and no other process imports it."""

import atexit
import gc
import os

gc.freeze()  # so that a collection in a worker copies none of the server's pages


@atexit.register
def _skip_teardown(server: int = os.getpid()) -> None:
    """Taking every module apart would keep the server alive for a tenth of a second after each run."""
    if os.getpid() == server:
        os._exit(0)
