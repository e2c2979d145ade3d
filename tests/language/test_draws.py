"""A follower takes the leader's token only where rounding could have tipped the draw."""

import pytest

from tests.language import cases

pytestmark = [pytest.mark.needs_torch, pytest.mark.nightly]

# The first random number is found by a copy of the generator, and the logits are set to a hair from the tipping point.
TIPPED = """
import sys, torch
torch.manual_seed(0)
table, head = torch.nn.Embedding(2, 4), torch.nn.Linear(4, 2)
optimizer = torch.optim.SGD([*table.parameters(), *head.parameters()], 0.1)
for _ in range(8):
    logits = head(table(torch.zeros(1, dtype=torch.long)))
    with torch.random.fork_rng():
        weights = torch.empty(1, 2).exponential_()
    weights[0, 0] *= 1 + float(sys.argv[1])
    token = torch.multinomial(weights, 1)
    optimizer.zero_grad()
    logits.log_softmax(1).gather(1, token).sum().backward()
    optimizer.step()
"""


@pytest.mark.parametrize(("margin", "closeness"), [("1e-6", "identical"), ("0.1", "different")])
def test_a_draw_that_tips_counts_only_if_its_chances_differ(write, cli, margin, closeness):
    write("tipped.py", TIPPED)
    other, status = " ".join(["python", "tipped.py", margin]), int(closeness == "different")
    command = cases.command(f"tipped.py -{margin}")
    [result] = cli("compare", "--json", "--other-command", other, "--", *command, status=status).lines
    assert result["closeness"] == closeness
