def matrix() -> None:
    raise NotImplementedError
