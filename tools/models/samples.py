"""Generated inputs that are close enough to real ones for a trained model to respond."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tools.bench.peer_worker import Array

LINES = ("The river runs over the weir", "Invoice 2048, due 17 March", "NO FISHING HERE")
SAMPLE_RATE = 16000


def save(folder: Path, inputs: dict[str, Array]) -> None:
    folder.mkdir()
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)


def as_input(images: list[Image.Image]) -> Array:
    """Returns [batch, 3, height, width], from -1 to 1."""
    pixels = np.stack([np.asarray(image, np.float32) for image in images])
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2) / 127.5 - 1)


def text(batch: int, height: int, width: int) -> Array:
    """Returns pages with a line of text every 48 pixels."""
    pages = [Image.new("RGB", (width, height), "ivory") for _ in range(batch)]
    font = ImageFont.load_default(26)
    for number, page in enumerate(pages):
        for row in range(max(height // 48, 1)):
            line = LINES[(number + row) % len(LINES)]
            ImageDraw.Draw(page).text((6, 48 * row + 6), line, "navy", font)
    return as_input(pages)


def shapes(batch: int, height: int, width: int) -> Array:
    """Returns pictures of coloured ellipses."""
    random = np.random.default_rng([batch, height, width])
    pictures = [Image.new("RGB", (width, height), "skyblue") for _ in range(batch)]
    for picture in pictures:
        for _ in range(8):
            corners = np.sort(random.random((2, 2)), axis=0) * (width, height)
            colour = tuple(random.integers(256, size=3).tolist())
            ImageDraw.Draw(picture).ellipse(corners.ravel().tolist(), colour)
    return as_input(pictures)


def hum(seconds: float) -> Array:
    """Returns a voice-like sound, whose pitch and loudness waver."""
    time = np.arange(int(seconds * SAMPLE_RATE)) / SAMPLE_RATE
    phase = 2 * np.pi * (140 * time + 3 * np.sin(9 * time))
    voice = np.sum([np.sin(harmonic * phase) / harmonic for harmonic in range(1, 20)], axis=0)
    noise = np.random.default_rng(0).normal(0, 0.003, time.shape)
    return np.asarray(0.2 * voice * np.sin(7 * time) ** 2 + noise, np.float32)
