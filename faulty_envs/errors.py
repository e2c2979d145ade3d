"""The errors that faulty environments raise."""

import threading


class EnvError(Exception):
    """An injected crash."""


class UnpicklableEnvError(EnvError):
    """An injected crash that holds a lock, as simulators' errors hold sockets, so it cannot cross a pipe."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.lock = threading.Lock()


class ResetBudgetExceeded(RuntimeError):
    """One reset more than the budget allows."""


class ConfigError(ValueError):
    """A bad value, and the dotted key that holds it."""

    def __init__(self, key: str, cause: str) -> None:
        super().__init__(key, cause)
        self.key, self.cause = key, cause

    def __str__(self) -> str:
        return f"{self.key}: {self.cause}" if self.key else self.cause

    def under(self, parent: str) -> "ConfigError":
        return ConfigError(".".join(filter(None, (parent, self.key))), self.cause)
