"""Generates text with a model whose layers are split among the ranks, and checks the tokens.

    torchrun --nproc-per-node 2 generate.py [--model NAME_OR_FOLDER] [--prompt TEXT] [--tokens N]

It needs the transformers package, which reads the model and gives the tokens of one process.
"""

import argparse
import os
import sys
from typing import Any

import anyshmem.torch
import torch
import torch.distributed as dist
from llama import Decoder, Shape, Shard
from torch import Tensor
from transformers import AutoModelForCausalLM, AutoTokenizer


def shape_of(config: Any) -> Shape:
    if config.model_type != "llama" or config.attention_bias or config.mlp_bias:
        sys.exit(f"{config.name_or_path} is no Llama model without biases")
    return Shape(
        config.num_hidden_layers,
        config.num_attention_heads,
        config.num_key_value_heads,
        config.head_dim,
        config.rms_norm_eps,
    )


def encode(tokenizer: Any, prompt: str) -> list[int]:
    if tokenizer.chat_template is None:
        return list(tokenizer.encode(prompt))
    chat = [{"role": "user", "content": prompt}]
    text = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    return list(tokenizer.encode(text, add_special_tokens=False))


@torch.no_grad()
def generate(model: Any, prompt: list[int], most: int, end: int, device: torch.device) -> list[int]:
    shape = shape_of(model.config)
    weights = model.state_dict()
    shard = Shard(shape, weights.__getitem__, dist.get_rank(), dist.get_world_size(), device)
    decoder = Decoder(shard, model.model.rotary_emb.inv_freq, 1, len(prompt) + most)

    def combine(partial: Tensor, residual: Tensor, weight: Tensor) -> Tensor:
        return torch.ops.anyshmem.reduce_rms_norm(partial, residual, weight, shape.epsilon)

    for token in prompt:
        decoder.tokens.fill_(token)
        decoder.step(combine)
    # All ranks get the same bits from each sum, so they choose the same token and stop together.
    tokens = [int(decoder.tokens)]
    while len(tokens) < most and tokens[-1] != end:
        decoder.step(combine)
        tokens.append(int(decoder.tokens))
    return tokens


@torch.no_grad()
def generate_alone(model: Any, prompt: list[int], most: int, end: int) -> list[int]:
    tokens: list[int] = []
    unread, cache = prompt, None
    while len(tokens) < most and tokens[-1:] != [end]:
        output = model(torch.tensor([unread]), past_key_values=cache, use_cache=True)
        unread, cache = [int(output.logits[0, -1].argmax())], output.past_key_values
        tokens += unread
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description="Tensor-parallel generation.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--prompt", default="Why is the sky blue?")
    parser.add_argument("--tokens", type=int, default=32)
    options = parser.parse_args()
    if options.tokens < 1:
        parser.error("--tokens must be at least 1")

    device = torch.device("cpu")
    if anyshmem.DEVICE != "cpu":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
        torch.cuda.set_device(device)
    dist.init_process_group("anyshmem")

    # With fewer bits, the order of a sum would sometimes decide between two tokens.
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    request = encode(tokenizer, options.prompt), options.tokens, tokenizer.eos_token_id
    tokens = generate(model, *request, device)
    rank, ranks = dist.get_rank(), dist.get_world_size()
    dist.destroy_process_group()

    if rank == 0:
        print(tokenizer.decode(tokens, skip_special_tokens=True))
        if tokens != (alone := generate_alone(model, *request)):
            sys.exit(f"{ranks} ranks gave the tokens {tokens}, but one process gives {alone}")
        print(f"{ranks} ranks gave the same {len(tokens)} tokens as one process")


if __name__ == "__main__":
    main()
