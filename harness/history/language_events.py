"""What the probes write of a language model and its reward functions."""

from harness.history.events import Event


class RewardFound(Event, kw_only=True):
    """The script has defined the named function, or begins to train with TRL's."""

    name: str


class CompletionsScored(Event, kw_only=True):
    """In a comparison."""

    checksums: list[int]  # of what the function was given for each


class PassSeen(Event, kw_only=True):
    """A place in the script ran a language model, and drew no token."""

    name: str  # the same in every twin
    line: str


class PassWeighed(Event, kw_only=True):
    """Such a pass, in a twin that learns."""

    name: str
    steps: int  # that optimizers had taken
    weights: int  # a checksum of those that it ran with


LanguageEvent = RewardFound | CompletionsScored | PassSeen | PassWeighed
