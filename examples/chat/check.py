"""check.py MODEL OUT: the program must answer as `transformers` does in f32, token for token."""

import subprocess
import sys

import hub
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

PROMPTS = ["Why is the sky blue?", "Write a Python function that reverses a list.", "Hi"]


def main(model_name: str, out: str) -> None:
    folder = hub.fetch(model_name)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for prompt in PROMPTS:
        inputs = tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}],
            add_generation_prompt=True,
            return_tensors="pt",
            return_dict=True,
        )
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=256)[0]
        tokens = tokens[inputs["input_ids"].shape[1] :]
        wanted = tokenizer.decode(tokens, skip_special_tokens=True) + "\n"
        got = subprocess.check_output([f"{out}/chat", out, prompt], text=True)
        if got != wanted:
            sys.exit(f"For {prompt!r}, transformers says:\n{wanted}\nand the program:\n{got}")
        print(f"The same {len(tokens)} tokens for {prompt!r}")


if __name__ == "__main__":
    main(*sys.argv[1:])
