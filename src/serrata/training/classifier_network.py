"""The ROP classifier's network: a pretrained encoder, and scores pooled by attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from serrata.training.pretrained import load_pretrained
from serrata.vision.classifier import SCORE_COUNT
from serrata.vision.enhancement import CONTRAST_CHANNELS

ENCODER = "mobilenetv4_conv_small.e2400_r224_in1k"
_INPUT_SCALE = 0.8
_ENCODER_WIDTH, _FEATURE_WIDTH = 960, 256
_ATTENTION_HEADS = 4


class ClassifierNetwork(nn.Module):
    """Map local contrast to each cell's contribution to the scores.

    The output is (batch, `SCORE_COUNT`, rows, columns), and its cells sum to the scores. They are
    weighted by attention, since a lesion may cover a small part of the field.
    """

    def __init__(self, weights: str, seed: int) -> None:
        super().__init__()
        torch.manual_seed(seed)
        self.encoder = load_pretrained(
            weights, ENCODER, in_chans=CONTRAST_CHANNELS, features_only=True
        )
        self.neck = nn.Sequential(
            nn.Conv2d(_ENCODER_WIDTH, _FEATURE_WIDTH, 1, bias=False),
            nn.BatchNorm2d(_FEATURE_WIDTH),
            nn.ReLU(inplace=True),
        )
        self.attention_head = nn.Conv2d(_FEATURE_WIDTH, _ATTENTION_HEADS, 1, bias=False)
        self.score_head = nn.Sequential(
            nn.Dropout2d(0.1), nn.Conv2d(_FEATURE_WIDTH, _ATTENTION_HEADS * SCORE_COUNT, 1)
        )

    def forward(self, planes: Tensor) -> Tensor:
        reduced = functional.interpolate(planes, scale_factor=_INPUT_SCALE, mode="bilinear")
        features = self.neck(self.encoder(reduced)[-1])
        attention = self.attention_head(features)
        attention = attention.flatten(2).softmax(2).reshape(attention.shape)
        cell_scores = self.score_head(features).unflatten(1, (_ATTENTION_HEADS, -1))
        return (cell_scores * attention[:, :, None]).sum(1)
