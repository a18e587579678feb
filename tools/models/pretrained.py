"""Exports pretrained models from Hugging Face to ONNX, with inputs of several sizes."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from torch import Tensor, nn

from tools.bench.export import Inputs, save_inputs
from tools.bench.networks import DecodingStep
from tools.models import samples

SENTENCES = [
    "A weir is a low dam that raises the level of a river.",
    "Salmon leap it.",
    "Engineers measure the flow of water from the depth at which it passes over the crest.",
]
ROWS = {0: "batch", 1: "sequence"}


class Positional(nn.Module):
    """Gives a transformers model plain tensors for its inputs and outputs."""

    def __init__(self, model: nn.Module, call: Callable[..., tuple[Tensor, ...]]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self.call(*inputs)


@dataclass(frozen=True)
class Export:
    network: Positional
    # The first is exported, so its open axes must be above 1.
    input_sets: list[Inputs]
    open_axes: list[dict[int, str]]


def tokenized(name: str, sentences: list[str]) -> Inputs:
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    return dict(tokenizer(sentences, padding=len(sentences) > 1, return_tensors="pt"))


def pictures(*sizes: tuple[int, int, int]) -> list[Inputs]:
    return [{"pixel_values": torch.from_numpy(samples.shapes(*size))} for size in sizes]


def bert() -> Export:
    name = "google-bert/bert-base-uncased"
    model = transformers.AutoModel.from_pretrained(name)
    input_sets = [tokenized(name, SENTENCES), tokenized(name, SENTENCES[1:2])]

    def call(*inputs: Tensor) -> tuple[Tensor, ...]:
        outputs = model(**dict(zip(input_sets[0], inputs, strict=True)))
        return outputs.last_hidden_state, outputs.pooler_output

    return Export(Positional(model, call), input_sets, [ROWS] * len(input_sets[0]))


def with_cache(name: str) -> Export:
    """Exports one step of a language model, which takes and gives its key-value cache."""
    step = DecodingStep(name)
    config = step.model.config
    layers, heads = config.num_hidden_layers, config.num_attention_heads

    ids = tokenized(name, SENTENCES[:1])["input_ids"]
    names = ["input_ids", *(f"past_{index}" for index in range(2 * layers))]
    shape = (1, getattr(config, "num_key_value_heads", heads), 0, config.hidden_size // heads)
    empty = [torch.zeros(shape) for _ in names[1:]]
    with torch.no_grad():
        _, *past = step(ids[:, :8], *empty)
    calls = ([ids[:, 8:], *past], [ids, *empty], [ids[:, 8:9], *past])
    input_sets = [dict(zip(names, call, strict=True)) for call in calls]
    open_axes = [{1: "new"}] + [{2: "past"}] * len(past)
    return Export(Positional(step, step.forward), input_sets, open_axes)


def vit() -> Export:
    model = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    network = Positional(model, lambda pixels: (model(pixels).logits,))
    return Export(network, pictures((2, 224, 224), (1, 224, 224)), [{0: "batch"}])


def dinov2() -> Export:
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    network = Positional(model, lambda pixels: (model(pixels).last_hidden_state,))
    return Export(network, pictures((2, 112, 154), (1, 112, 154)), [{0: "batch"}])


def wav2vec2() -> Export:
    model = transformers.AutoModelForCTC.from_pretrained("facebook/wav2vec2-base-960h")
    network = Positional(model, lambda sound: (model(sound).logits,))
    sounds = [{"sound": torch.from_numpy(samples.hum(seconds))[None]} for seconds in (1, 2.3)]
    return Export(network, sounds, [{1: "samples"}])


def t5() -> Export:
    name = "google-t5/t5-small"
    # PyTorch cannot export T5's default attention.
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name, attn_implementation="eager")

    def call(ids: Tensor, mask: Tensor, decoder_ids: Tensor) -> tuple[Tensor, ...]:
        outputs = model(ids, mask, decoder_input_ids=decoder_ids, use_cache=False)
        return outputs.logits, outputs.encoder_last_hidden_state

    def inputs(sentences: list[str], length: int) -> Inputs:
        source = tokenized(name, [f"translate English to German: {text}" for text in sentences])
        target = model.generate(**source, max_new_tokens=length)[:, :length]
        return source | {"decoder_input_ids": target.contiguous()}

    input_sets = [inputs(SENTENCES, 9), inputs(SENTENCES[:1], 1)]
    return Export(Positional(model, call), input_sets, [ROWS, ROWS, {0: "batch", 1: "target"}])


def detr() -> Export:
    model = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")

    def call(pixels: Tensor) -> tuple[Tensor, ...]:
        outputs = model(pixels)
        return outputs.logits, outputs.pred_boxes

    input_sets = pictures((2, 192, 256), (1, 375, 500))
    return Export(Positional(model, call), input_sets, [{0: "batch", 2: "height", 3: "width"}])


RECIPES: dict[str, Callable[[], Export]] = {
    **{recipe.__name__: recipe for recipe in (bert, vit, t5, detr, dinov2, wav2vec2)},
    "gpt2": lambda: with_cache("openai-community/gpt2"),
    "smollm2": lambda: with_cache("HuggingFaceTB/SmolLM2-135M-Instruct"),
}


def write(name: str, folder: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    with warnings.catch_warnings(action="ignore"):
        export = RECIPES[name]()
        example = export.input_sets[0]
        torch.onnx.export(
            export.network.eval(),
            tuple(example.values()),
            folder / "model.onnx",
            input_names=list(example),
            dynamic_shapes=(tuple(export.open_axes),),
            verbose=False,
        )
    save_inputs(folder, *export.input_sets)
