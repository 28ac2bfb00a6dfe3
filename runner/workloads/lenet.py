"""The reference answer of `lenet`, and its accuracy."""

import numpy as np
from numpy.typing import NDArray

from runner.workloads.convlayer import correlate, in_pieces

Floats = NDArray[np.float32]


def _relu_pool(planes: NDArray[np.float64], biases: Floats, window: int) -> NDArray[np.float64]:
    """Windows that cross the edge are cut short."""
    for _ in range(2):  # the rows, then the columns
        most = planes[:, :, ::window].copy()
        for offset in range(1, window):
            others = planes[:, :, offset::window]
            whole = most[:, :, : others.shape[2]]
            np.maximum(whole, others, out=whole)
        planes = most.swapaxes(2, 3)
    return np.maximum(planes + biases[:, None, None], 0)


def reference(
    *,
    images: Floats,
    conv1_weights: Floats,
    conv1_biases: Floats,
    conv2_weights: Floats,
    conv2_biases: Floats,
    dense1_weights: Floats,
    dense1_biases: Floats,
    dense2_weights: Floats,
    dense2_biases: Floats,
) -> dict[str, Floats]:
    dense1 = dense1_weights.T.astype(np.float64)

    def scores(piece: Floats) -> NDArray[np.float64]:
        planes = _relu_pool(correlate(piece, conv1_weights), conv1_biases, 2)
        planes = _relu_pool(correlate(planes, conv2_weights), conv2_biases, 4)
        hidden = np.maximum(planes.reshape(len(piece), -1) @ dense1 + dense1_biases, 0)
        return np.add(hidden @ dense2_weights.T, dense2_biases, dtype=np.float64)

    return {"scores": in_pieces(scores, images, dense2_biases.shape, conv1_weights.shape[-1])}


def check(scores: Floats, predictions: NDArray[np.int32]) -> str | None:
    """Each prediction must be a class that has the image's highest score."""
    chosen = predictions[:, None] == np.arange(scores.shape[1])
    right = (chosen & (scores == scores.max(axis=1, keepdims=True))).any(axis=1)
    if right.all():
        return None
    at = right.argmin()
    return f"predictions[{at}] is {predictions[at]}, but class {scores[at].argmax()} scores highest"


def accuracy(predictions: NDArray[np.int32], labels: NDArray[np.int32]) -> dict[str, float]:
    return {} if (labels < 0).any() else {"accuracy": float((predictions == labels).mean())}
