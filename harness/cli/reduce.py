def replay() -> None:
    raise NotImplementedError


def shrink() -> None:
    raise NotImplementedError


def explore() -> None:
    raise NotImplementedError
