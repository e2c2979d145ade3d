"""Hugging Face's `Trainer`, resumed from its newest checkpoint.

Options: `model-only` saves no optimizer, `no-skip` begins the data again, and `careful` picks only a finished folder.
"""

import sys
from pathlib import Path

import torch
from transformers import Trainer, TrainingArguments


class Regression(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(8, 32), torch.nn.Tanh(), torch.nn.Linear(32, 1))

    def forward(self, inputs, labels):
        return {"loss": (self.layers(inputs)[:, 0] - labels).square().mean()}


def is_finished(folder):
    """`Trainer` writes this file last."""
    state = folder / "trainer_state.json"
    return state.exists() and state.read_text().rstrip().endswith("\n}")


torch.manual_seed(0)
data = [{"inputs": row, "labels": row.sum()} for row in torch.randn(4000, 8)]
settings = TrainingArguments(
    "out",
    max_steps=2000,
    save_steps=20,
    save_total_limit=3,
    save_only_model="model-only" in sys.argv,
    ignore_data_skip="no-skip" in sys.argv,
    use_cpu=True,
    disable_tqdm=True,
)
folders = [folder for folder in Path("out").glob("checkpoint-*") if "careful" not in sys.argv or is_finished(folder)]
newest = max(folders, key=lambda folder: int(folder.name.partition("-")[2]), default=None)
Trainer(Regression(), settings, train_dataset=data).train(resume_from_checkpoint=newest and str(newest))
