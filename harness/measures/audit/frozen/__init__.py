"""Experiments on frozen twins, whose gradients are recorded and never applied. Each starts from one `BaseTwin`."""
