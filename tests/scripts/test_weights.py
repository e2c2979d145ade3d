import pytest

pytestmark = pytest.mark.needs_torch
LEARNER = """
import torch

env, network = gym.make("Pendulum-v1", disable_env_checker=True), torch.nn.Linear(3, 1)
optimizer = torch.optim.SGD(network.parameters(), 0.001)
observation, _ = env.reset(seed=0)
for step in range(20):
    value = network(torch.as_tensor(observation))
    observation, reward, *_ = env.step([{action}])
    optimizer.zero_grad()
    ({loss}).sum().backward()
    optimizer.step()
"""


@pytest.mark.parametrize(
    ("first", "plan", "action", "loss"),
    [
        ("observation", [{"kind": "inf_obs", "n": 5}], "0.0", "(value - reward) ** 2"),
        ("action", [], "0.0 if step < 5 else float('nan')", "(value - reward) ** 2"),
        ("weights", [], "value.item()", "value / (5 - step)"),
    ],
)
def test_a_nan_is_traced_to_what_came_first(script, first, plan, action, loss):
    finding = script(LEARNER.format(action=action, loss=loss), *plan, twin=False).check("finite_weights")
    assert finding.verdict == "fail"
    assert f"the {first} came first" in finding.reason
