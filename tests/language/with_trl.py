"""TRL, on a tiny model that is built in place. `key=value` sets one of the trainer's options.

Choices: `rloo`, `lora`, `gpt2`, `two-rewards`, `reward-model`, `smol` for a real model, and `resumes`.
"""

import json
import sys
from pathlib import Path

import torch
from datasets import Dataset
from peft import LoraConfig
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    GPT2Config,
    LlamaConfig,
    PreTrainedTokenizerFast,
)
from trl import GRPOConfig, GRPOTrainer, RLOOConfig, RLOOTrainer

has = set(sys.argv).__contains__
given = {key: json.loads(value) for key, _, value in (word.partition("=") for word in sys.argv[1:]) if value}


def sevens(completions, **_):
    return [float(completion.count("7")) for completion in completions]


async def brevity(completions, **_):
    return [-0.1 * len(completion) for completion in completions]


def build_a_tiny_model():
    letters = ["<pad>", "<end>", *"0123456789+="]
    core = Tokenizer(models.WordLevel({letter: index for index, letter in enumerate(letters)}, unk_token="<pad>"))
    core.pre_tokenizer, core.decoder = pre_tokenizers.Split(Regex("."), "isolated"), decoders.Fuse()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<end>")
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "vocab_size": len(letters)}
    sizes |= {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    no_dropout = dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0)
    config = GPT2Config(**sizes, **no_dropout) if has("gpt2") else LlamaConfig(**sizes, intermediate_size=48)
    AutoModelForCausalLM.from_config(config).save_pretrained("tiny")
    tokenizer.save_pretrained("tiny")
    return "tiny"


def newest_whole_checkpoint():
    states = [
        path for path in Path("out").glob("checkpoint-*/trainer_state.json") if path.read_text().endswith("\n}\n")
    ]
    return max((str(path.parent) for path in states), key=lambda name: int(name.rpartition("-")[2]), default=None)


torch.manual_seed(0)
name = "HuggingFaceTB/SmolLM2-135M-Instruct" if has("smol") else build_a_tiny_model()
settings = {"per_device_train_batch_size": 8, "num_generations": 4, "max_completion_length": 6, "max_steps": 16}
settings |= {"learning_rate": 1e-3, "temperature": 0.8, "beta": 0.04, "use_cpu": True, "disable_tqdm": True}
settings |= {"save_steps": 5, "save_strategy": "steps" if has("resumes") else "no", "report_to": "none"}
trainer = (RLOOTrainer if has("rloo") else GRPOTrainer)(
    AutoModelForCausalLM.from_pretrained(name),
    reward_funcs=[brevity, sevens] if has("two-rewards") else name if has("reward-model") else sevens,
    args=(RLOOConfig if has("rloo") else GRPOConfig)("out", **settings | given),
    train_dataset=Dataset.from_list([{"prompt": f"{n * n}+{n}="} for n in range(200)]),
    processing_class=AutoTokenizer.from_pretrained(name),
    peft_config=LoraConfig(r=4, target_modules="all-linear", task_type="CAUSAL_LM") if has("lora") else None,
)
trainer.train(resume_from_checkpoint=newest_whole_checkpoint())
