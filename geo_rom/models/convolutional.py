"""The paper's Conv2d(d) and Conv2dT(d): coefficients as a square image, between dense layers."""

import math
from itertools import pairwise

from torch import Tensor, nn

_HALVINGS, _KERNEL = 3, 5


class Convolutional(nn.Module):
    """An encoder: a dense layer, `depth` convolutions that end in `channels`, and a dense layer.

    The channels double from one convolution to the next, and the last three halve the image's
    side. With `transposed` it is the mirror image, a decoder.
    """

    def __init__(
        self, inputs: int, outputs: int, channels: int, depth: int, *, transposed: bool = False
    ) -> None:
        super().__init__()
        strides = [2 if depth - layer <= _HALVINGS else 1 for layer in range(depth)]
        widths = [1, *(max(1, channels >> power) for power in reversed(range(depth)))]
        side = math.ceil(math.sqrt(outputs if transposed else inputs) / math.prod(strides))
        images = [(1, *[side * math.prod(strides)] * 2), (channels, side, side)]
        if transposed:
            strides, widths, images = strides[::-1], widths[::-1], images[::-1]
        layers = [nn.Linear(inputs, math.prod(images[0])), nn.GELU(), nn.Unflatten(1, images[0])]
        for (before, after), stride in zip(pairwise(widths), strides, strict=True):
            shape = before, after, _KERNEL, stride, _KERNEL // 2
            layer = nn.ConvTranspose2d(*shape, stride - 1) if transposed else nn.Conv2d(*shape)
            layers += [layer, nn.GELU()]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(math.prod(images[1]), outputs))

    def forward(self, values: Tensor) -> Tensor:
        """[..., inputs] to [..., outputs]."""
        flat = self.layers(values.reshape(-1, values.shape[-1]))
        return flat.reshape(*values.shape[:-1], flat.shape[-1])
