"""A Ray cluster that contacts loopback alone. This is its public path."""

from harness.system.private_ray import (
    Cluster,
    Node,
    PrivateRayError,
    private_cluster,
    private_environment,
    use_environment,
)

__all__ = ["Cluster", "Node", "PrivateRayError", "private_cluster", "private_environment", "use_environment"]
