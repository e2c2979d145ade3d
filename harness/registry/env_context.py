"""The config that an env creator gets."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any


class EnvContext(dict[str, Any]):
    """A dict that also says where the env stands, in the attributes that RLlib uses."""

    def __init__(self, config: Mapping[str, Any], worker_index: int = 0, vector_index: int = 0) -> None:
        super().__init__(deepcopy(dict(config)))  # creators like to pop their keys
        self.worker_index, self.vector_index = worker_index, vector_index
