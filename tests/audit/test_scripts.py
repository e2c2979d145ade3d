import pytest

from tests.audit.cases import BROKEN, SOUND

pytestmark = pytest.mark.needs_torch


@pytest.mark.parametrize("case", [SOUND["vector-ppo"], BROKEN["done-is-both"]])
def test_verdicts(case, tmp_path):
    assert not case.surprise(case.audit(tmp_path))
