"""The errors of the trainer."""


class WorkerFailedError(RuntimeError):
    """A worker failed, and may not be restarted."""


class ThreadDiedError(RuntimeError):
    """The loader or the learner thread died. The cause is chained."""


class CorruptDataError(ValueError):
    """An env returned something that must not reach the weights."""
