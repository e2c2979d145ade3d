"""What an adapter can record, so that more checks apply to its stack. `docs/adapters.md` says when."""

from harness.history.events import (
    Callback,
    Delivered,
    Dropped,
    Published,
    Restored,
    Resumed,
    Saved,
    WorkerFailed,
    record,
)

__all__ = ["Callback", "Delivered", "Dropped", "Published", "Restored", "Resumed", "Saved", "WorkerFailed", "record"]
