"""The structure network and its loss."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from serrata.vision.enhancement import CONTRAST_CHANNELS

_ENCODER_WIDTHS = (16, 32, 64, 96, 128)
_ENCODER_DEPTHS = (1, 2, 2, 2, 2)
_DECODER_WIDTHS = (16, 32, 48, 64)


def _make_convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class _ResidualBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.change = nn.Sequential(
            nn.Conv2d(width, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width)
        )

    def forward(self, features: Tensor) -> Tensor:
        return (features + self.change(features)).relu_()


class DecoderBlock(nn.Module):
    def __init__(self, skip: int, deep: int, width: int) -> None:
        super().__init__()
        self.from_skip = nn.Conv2d(skip, width, 1, bias=False) if skip != width else nn.Identity()
        self.from_deep = nn.Conv2d(deep, width, 1, bias=False)
        # The finest level is the dearest, and gets no second convolution.
        extra = [_ResidualBlock(width)] if width > _DECODER_WIDTHS[0] else []
        self.fuse = nn.Sequential(_make_convolution(width, width), *extra)

    def forward(self, skip: Tensor, deep: Tensor) -> Tensor:
        enlarged = functional.interpolate(self.from_deep(deep), scale_factor=2.0)
        return self.fuse(self.from_skip(skip) + enlarged)


class Segmenter(nn.Module):
    """A slim U-Net that gives one logit per structure, at the input's size or at half of it.

    It has only dense convolutions, which CPUs run near their peak, and no global pooling, so a
    crop and a whole photograph give the same answer.
    """

    def __init__(self, structures: int, *, full_size: bool = False) -> None:
        super().__init__()
        widths = (CONTRAST_CHANNELS, *_ENCODER_WIDTHS)
        self.encoder = nn.ModuleList(
            nn.Sequential(
                _make_convolution(narrow, wide, 2), *(_ResidualBlock(wide) for _ in range(depth))
            )
            for narrow, wide, depth in zip(widths, widths[1:], _ENCODER_DEPTHS, strict=False)
        )
        deeper = (*_DECODER_WIDTHS[1:], _ENCODER_WIDTHS[-1])
        self.decoder = nn.ModuleList(
            map(DecoderBlock, _ENCODER_WIDTHS, deeper, _DECODER_WIDTHS, strict=False)
        )
        # At full size, each cell answers for its four pixels, which costs far less than a level.
        per_cell, kernel = (4, 3) if full_size else (1, 1)
        self.head = nn.Conv2d(_DECODER_WIDTHS[0], per_cell * structures, kernel, 1, kernel // 2)
        self.unfold = nn.PixelShuffle(2) if full_size else nn.Identity()
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias, -3)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        for merge, skip in reversed(list(zip(self.decoder, skips, strict=False))):
            features = merge(skip, features)
        return self.unfold(self.head(features))


def compute_masked_loss(
    logits: Tensor, targets: Sequence[Tensor], pooled_share: float = 0.2
) -> Tensor:
    """Sum cross-entropy and Dice loss per structure, over the pixels where it is labelled."""
    truth, labelled = targets
    logits = logits.contiguous()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, labelled, reduction="none")
    predicted, truth = torch.sigmoid(logits) * labelled, truth * labelled
    overlap, total = 2 * (predicted * truth).sum((2, 3)), (predicted**2 + truth**2).sum((2, 3))
    # Over the batch, Dice also punishes false alarms; but wide ridges then drown out thin ones.
    pooled = 1 - (overlap.sum(0) + 20) / (total.sum(0) + 20)
    present = truth.sum((2, 3)) > 60
    by_crop = (present * (1 - overlap / (total + 1))).sum(0) / present.sum(0).clamp(min=1)
    pixels = (0, 2, 3)
    dice = pooled_share * pooled + (1 - pooled_share) * by_crop
    return (entropy.sum(pixels) / (labelled.sum(pixels) + 1) + dice).sum()
