"""Small networks for paddle.jit.save, whose Python loops and lists become control flow."""

from collections.abc import Callable
from functools import partial

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as fn
from paddle.vision import models

from tools.bench.peer_worker import Array


class Decoder(nn.Layer):
    """Emits tokens until each row has ended, as PaddleOCR's table models do."""

    def __init__(self) -> None:
        super().__init__()
        self.query = nn.Linear(6, 8)
        self.cell = nn.GRUCell(8 + 5, 6)
        self.head = nn.Linear(6, 5)

    def forward(self, x: Tensor) -> Tensor:
        batch = paddle.shape(x)[0]
        state, scores = paddle.zeros([batch, 6]), paddle.zeros([batch, 10, 5])
        token = paddle.zeros([batch], "int32")
        for step in range(paddle.to_tensor(10)):
            seen = fn.softmax(self.query(state).unsqueeze(1) @ x.transpose([0, 2, 1])) @ x
            output, state = self.cell(paddle.concat([seen[:, 0], fn.one_hot(token, 5)], 1), state)
            scores[:, step] = self.head(output)
            token = scores[:, step].argmax(1, dtype="int32")
            if (token == 4).all():
                break
        return scores[:, : step + 1]


class Collector(nn.Layer):
    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        rows = []
        for step in range(paddle.shape(x)[1]):
            row = x[:, step]
            if row.mean() > 0:
                row = row.tanh()
            rows.append(row)
        return paddle.stack(rows, 1), paddle.concat(rows)


class Recurrent(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.whole = nn.LSTM(8, 6, num_layers=2, direction="bidirectional")
        self.stepped = nn.RNN(nn.GRUCell(12, 4))

    def forward(self, x: Tensor) -> Tensor:
        return self.stepped(self.whole(x)[0])[0]


class Translator(nn.Layer):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(20, 8, padding_idx=0)
        self.transformer = nn.Transformer(8, 2, 1, 1, 16)

    def forward(self, x: Tensor) -> Tensor:
        length = paddle.shape(x)[1]
        padding = (x == 0).astype("float32").unsqueeze([1, 2]) * -1e4
        future = paddle.triu(paddle.full([length, length], -1e9), 1)
        return self.transformer(self.words(x), self.words(x), padding, future)


class Detector(nn.Layer):
    """Picks the best places and samples around them, as RT-DETR does."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 4, 3, stride=2), nn.BatchNorm2D(4), nn.Silu())

    def forward(self, x: Tensor) -> Tensor:
        features = self.stem(x)
        places = features.flatten(2).transpose([0, 2, 1])
        _, best = paddle.topk(places.max(-1), 5)
        images = paddle.arange(paddle.shape(x)[0], dtype="int64").unsqueeze(1).tile([1, 5])
        points = paddle.gather_nd(places, paddle.stack([images, best], -1)).tanh()
        return fn.grid_sample(features, points.reshape([0, 5, 2, 2]), align_corners=False)


RANDOM = np.random.default_rng(0)
SEQUENCES = RANDOM.standard_normal((2, 7, 8), np.float32)
IMAGES = RANDOM.standard_normal((2, 3, 64, 96), np.float32)

# Each network, its input, and the shape that is declared for that.
NETWORKS: dict[str, tuple[Callable[[], nn.Layer], Array, list[int | None]]] = {
    "decoder": (Decoder, SEQUENCES, [None, None, 8]),
    "collector": (Collector, SEQUENCES, [None, None, 8]),
    "recurrent": (Recurrent, SEQUENCES, [None, None, 8]),
    "translator": (Translator, RANDOM.integers(20, size=(2, 9)), [None, None]),
    "detector": (Detector, IMAGES, [None, 3, None, None]),
    **{
        name: (partial(getattr(models, name), num_classes=10), IMAGES, [None, 3, None, None])
        for name in ("mobilenet_v3_small", "resnet18", "squeezenet1_1")
    },
    # Paddle cannot export it with open sizes.
    "shufflenet_v2": (models.shufflenet_v2_x0_25, IMAGES, [None, 3, 64, 96]),
}
