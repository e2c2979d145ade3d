"""TRL learns with other positions than it draws with, once a prompt is padded. Only absolute positions show it.

`generate` counts positions from a prompt's first real token. The pass for the loss counts from the padding.
"""

from tempfile import TemporaryDirectory

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import GRPOConfig, GRPOTrainer

NAME, TOKENS = "distilbert/distilgpt2", 8
PROMPTS = ["The capital of the largest country in the north of Europe is", "Two and two are"]

torch.manual_seed(0)
tokenizer, model = AutoTokenizer.from_pretrained(NAME, padding_side="left"), AutoModelForCausalLM.from_pretrained(NAME)
tokenizer.pad_token = tokenizer.eos_token
with TemporaryDirectory() as folder:
    settings = GRPOConfig(folder, use_cpu=True, bf16=False, report_to="none")
    dataset = Dataset.from_dict({"prompt": PROMPTS})
    trainer = GRPOTrainer(model, lambda completions, **_: [0.0] * len(completions), settings, dataset, None, tokenizer)

model.eval()
prompts = tokenizer(PROMPTS, padding=True, return_tensors="pt")
drawn = model.generate(
    **prompts, do_sample=True, top_k=0, max_new_tokens=TOKENS, output_scores=True, return_dict_in_generate=True
)
as_drawn = model.compute_transition_scores(drawn.sequences, drawn.scores, normalize_logits=True)
mask = torch.cat([prompts["attention_mask"], torch.ones(len(PROMPTS), TOKENS, dtype=torch.long)], 1)
with torch.no_grad():
    as_learnt, *_ = trainer._get_per_token_logps_and_entropies(model, drawn.sequences, mask, TOKENS)
for kind, gap in zip(("not padded", "padded"), (as_drawn - as_learnt).abs().amax(1), strict=True):
    print(f"{kind}: a token's log-probability in the loss is off by up to {gap:.2g}")
