"""A tiny language model for TRL's GRPO, built in place. It runs on TRL's releases from 0.14 on."""

import torch
import trl
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer

print("using", trl.__file__)
WORDS = ["<pad>", "<end>", *"0123456789"]
GROUP, PROMPTS_IN_A_STEP = 4, 2


def build_tokenizer():
    words = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, unk_token="<pad>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    settings = {"padding_side": "left", "model_input_names": ["input_ids", "attention_mask"]}
    return PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>", eos_token="<end>", **settings)


def build_trainer(reward, prompts, **settings):
    torch.manual_seed(1)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    tokens = {"vocab_size": len(WORDS), "pad_token_id": 0, "eos_token_id": 1, "bos_token_id": None}
    model = LlamaForCausalLM(LlamaConfig(initializer_range=0.2, **sizes, **tokens))
    counts_prompts = trl.__version__.startswith("0.14")  # later releases count completions
    usual = {
        "per_device_train_batch_size": PROMPTS_IN_A_STEP * (1 if counts_prompts else GROUP),
        "gradient_accumulation_steps": 1,
        "num_generations": GROUP,
        "max_completion_length": 3,
        "temperature": 1.0,
        "learning_rate": 1e-3,
        "max_steps": 8,
    }
    plain = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False}
    quiet = {"report_to": [], "save_strategy": "no", "disable_tqdm": True}
    config = GRPOConfig(**{"output_dir": "out"} | usual | plain | quiet | settings)
    data = Dataset.from_dict({"prompt": prompts})
    return GRPOTrainer(model, reward, config, train_dataset=data, processing_class=build_tokenizer())
