"""Fetches models that are published as ONNX files, and makes inputs of several sizes for them."""

from collections.abc import Callable
from pathlib import Path

import huggingface_hub
import numpy as np
import onnxruntime
import transformers

from tools.bench.peer_worker import Array
from tools.models import samples

Inputs = dict[str, Array]
Published = tuple[Path, list[Inputs]]


def download(repository: str, file: str) -> Path:
    return Path(huggingface_hub.hf_hub_download(repository, file))


def run(model: Path, inputs: Inputs) -> Inputs:
    session = onnxruntime.InferenceSession(model)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


def whisper_encoder() -> Published:
    extract = transformers.WhisperFeatureExtractor()
    sounds = extract([samples.hum(4), samples.hum(2)], sampling_rate=samples.SAMPLE_RATE)
    features = np.asarray(sounds["input_features"], np.float32)
    model = download("Xenova/whisper-tiny", "onnx/encoder_model.onnx")
    return model, [{"input_features": features[:1]}, {"input_features": features}]


def whisper_decoder() -> Published:
    """One `If` holds two decoders: for a prompt, and for a token that follows it."""
    encoder, input_sets = whisper_encoder()
    heard = {"encoder_hidden_states": run(encoder, input_sets[1])["last_hidden_state"]}
    model = download("Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx")
    caches = [
        f"{layer}.{side}.{part}"
        for layer in range(4)
        for side in ("decoder", "encoder")
        for part in ("key", "value")
    ]
    # These tokens ask for an English transcript without timestamps.
    prompt = np.array([[50258, 50259, 50359, 50363]] * 2)
    first = heard | {"input_ids": prompt, "use_cache_branch": np.array([False])}
    first |= {f"past_key_values.{name}": np.zeros((2, 6, 0, 64), np.float32) for name in caches}
    outputs = run(model, first)
    token = outputs["logits"][:, -1:].argmax(axis=2)
    second = heard | {"input_ids": token, "use_cache_branch": np.array([True])}
    second |= {f"past_key_values.{name}": outputs[f"present.{name}"] for name in caches}
    return model, [first, second]


RECIPES: dict[str, Callable[[], Published]] = {
    "whisper-encoder": whisper_encoder,
    "whisper-decoder": whisper_decoder,
}


def write(name: str, folder: Path) -> None:
    model, input_sets = RECIPES[name]()
    (folder / "model.onnx").write_bytes(model.read_bytes())
    for index, inputs in enumerate(input_sets):
        samples.save(folder / f"inputs_{index}", inputs)
