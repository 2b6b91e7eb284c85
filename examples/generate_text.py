"""Exports a Hugging Face language model, and generates text with it.

    python generate_text.py export distilbert/distilgpt2 FOLDER           needs torch and transformers
    python generate_text.py generate FOLDER "The capital of France is"    needs rushlight and tokenizers

docs/hugging-face.md explains it.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import rushlight


def export(name: str, folder: Path) -> None:
    """Saves one step of the model. Its cache of keys and values is an argument and a result."""
    torch: Any = import_module("torch")
    transformers: Any = import_module("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).eval()

    class Step(torch.nn.Module):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, tokens: Any, past: list[Any]) -> tuple[Any, list[Any]]:
            cache = transformers.DynamicCache()
            for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
                cache.update(*pair, layer)
            mask = torch.ones(1, past[0].shape[2] + tokens.shape[1], dtype=torch.int64)
            result = self.model(tokens, attention_mask=mask, past_key_values=cache, logits_to_keep=1)
            return result.logits[0, -1], [part for it in cache.layers for part in (it.keys, it.values)]

    # Export takes a size of 0 or 1 in its example for a constant.
    tokens = torch.zeros(1, 3, dtype=torch.int64)
    with torch.no_grad():
        cache = model(torch.zeros(1, 5, dtype=torch.int64), use_cache=True).past_key_values
    past = [part.contiguous() for layer in cache.layers for part in (layer.keys, layer.values)]
    sizes = ({1: torch.export.Dim.DYNAMIC}, [{2: torch.export.Dim.DYNAMIC}] * len(past))
    program = torch.export.export(Step(), (tokens, past), dynamic_shapes=sizes)

    ends = model.generation_config.eos_token_id
    settings = {
        "empty_past": [[*part.shape[:2], 0, part.shape[3]] for part in past],
        "end_tokens": ends if isinstance(ends, list) else [ends],
        "longest": model.config.max_position_embeddings,
    }
    folder.mkdir(parents=True, exist_ok=True)
    torch.export.save(program, folder / "step.pt2", extra_files={"settings.json": json.dumps(settings)})
    transformers.AutoTokenizer.from_pretrained(name).backend_tokenizer.save(str(folder / "tokenizer.json"))


def generate(step: rushlight.Module, prompt: Sequence[int], count: int) -> Iterator[int]:
    """Takes the likeliest token each time. The first call reads the prompt, and later ones one token."""
    settings = json.loads(step.extra_files()["settings.json"])
    past = [np.zeros(shape, np.float32) for shape in settings["empty_past"]]
    tokens = list(prompt)
    for _ in range(min(count, settings["longest"] - len(prompt))):
        logits, past = step(np.array([tokens], np.int64), past)
        tokens = [int(logits.argmax())]
        if tokens[0] in settings["end_tokens"]:
            return
        yield tokens[0]


def main() -> None:
    parser = argparse.ArgumentParser(description="Exports a language model, or generates text with it.")
    commands = parser.add_subparsers(dest="command", required=True)
    exporting = commands.add_parser("export")
    exporting.add_argument("model", help="a name on Hugging Face, or a folder")
    exporting.add_argument("folder", type=Path)
    generating = commands.add_parser("generate")
    generating.add_argument("folder", type=Path)
    generating.add_argument("prompt")
    generating.add_argument("--tokens", type=int, default=32, help="the most to generate")
    generating.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()

    if given.command == "export":
        export(given.model, given.folder)
        return
    step = rushlight.load(given.folder / "step.pt2", threads=given.threads)
    tokenizer = import_module("tokenizers").Tokenizer.from_file(str(given.folder / "tokenizer.json"))
    prompt = tokenizer.encode(given.prompt).ids
    if not prompt:
        parser.error("the prompt is empty")
    print(tokenizer.decode([*prompt, *generate(step, prompt, given.tokens)]))


if __name__ == "__main__":
    main()
