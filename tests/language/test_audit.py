"""The audit of a language model: stored runs, measured again, and live ones, most of them nightly."""

import pytest

from harness.report.run_page import write_run_page
from harness.trials.result import judge
from tests.audit.record import unpack
from tests.language import cases
from tests.language.record import RECORDED, STORED, name_of

nightly = pytest.mark.nightly
IN_EVERY_RUN = "grpo.py autocast"


@pytest.mark.parametrize("case", STORED)
def test_a_stored_audit_gets_its_verdict(tmp_path, case):
    cases.assert_its_verdict(case, judge(unpack(name_of(case), tmp_path, RECORDED)))


def test_its_page_shows_the_failure(tmp_path):
    page = write_run_page(unpack(name_of("grpo.py wrong-groups"), tmp_path, RECORDED))
    assert "and not the rest of its group" in page.read_text(encoding="utf-8")


@pytest.mark.needs_torch
@pytest.mark.parametrize(
    "case", [pytest.param(case, marks=[nightly] * (case != IN_EVERY_RUN)) for case in cases.SOUND | cases.BROKEN]
)
def test_a_live_audit_gets_its_verdict(tmp_path, case):
    cases.assert_its_verdict(case, cases.run(tmp_path, case, trial="audit"))


@nightly
@pytest.mark.needs_torch
@pytest.mark.downloads
def test_a_real_model_in_bfloat16_passes(tmp_path):
    hub = pytest.importorskip("huggingface_hub")
    hub.snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.json", "*.txt", "*.safetensors"])
    result = cases.run(tmp_path, "with_trl.py smol lora max_completion_length=12", trial="audit")
    assert (result.verdict, result.check("reference_fixed").verdict) == ("pass", "pass"), result.reason


@nightly
@pytest.mark.needs_torch
@pytest.mark.parametrize(
    ("reward", "words"),
    [
        (None, "reward function with --reward"),
        ("grpo:scor", "never defined scor"),
        ("grpo:adapters_off", "never called"),
    ],
)
def test_with_no_reward_function_it_says_what_to_do(tmp_path, reward, words):
    result = cases.run(tmp_path, "grpo.py", trial="audit", reward=reward)
    assert (result.verdict, words in result.reason) == ("inconclusive", True), result.reason
