"""The baseline: the pipeline of Agrawal et al., trained and scored on our splits.

Two 16-filter U-Nets, for the disc at 128 px and the vessels at 256 px, then a Circle Hough step.

    python benchmarks/zone_paper.py MANIFEST --work DIR
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from serrata.io.masks import read_mask
from serrata.io.photographs import read_photograph
from serrata.stats.metrics import compute_dice
from serrata.training.datasets.manifests import read_manifest
from serrata.training.loop import TrainingSchedule, fit_network
from serrata.vision.disc import fit_hough
from serrata.vision.regions import find_regions

SIZES = {"disc": 128, "vessels": 256}
EPOCHS = 50
BATCH_SIZE = 2


def block(inputs, outputs):
    layers = nn.Conv2d(inputs, outputs, 3, padding=1), nn.Conv2d(outputs, outputs, 3, padding=1)
    for layer in layers:
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU())


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        widths = [16, 32, 64, 128, 256]
        self.down = nn.ModuleList(map(block, [3, *widths], widths, strict=False))
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * w, w, 2, 2) for w in widths[-2::-1])
        self.up = nn.ModuleList(block(2 * w, w) for w in widths[-2::-1])
        self.head = nn.Conv2d(16, 1, 1)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, x):
        skips = []
        for down in self.down[:-1]:
            skips.append(down(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.down[-1](x)
        for enlarge, up in zip(self.enlarge, self.up, strict=True):
            x = up(torch.cat([enlarge(x), skips.pop()], dim=1))
        return self.head(x)


def shrink(image, size):
    small = cv2.resize(image.astype(np.float32), (size, size), interpolation=cv2.INTER_AREA)
    return np.atleast_3d(small).transpose(2, 0, 1)


def network_input(pixels, size):
    planes = shrink(pixels, size)
    return (planes - planes.mean(axis=(1, 2), keepdims=True)) / 64


def loss(logits, targets):
    """Cross-entropy, with Dice added: alone it learns too slowly from 64 photographs."""
    predicted, truth = logits.sigmoid(), targets[0]
    overlap = (2 * (predicted * truth).sum() + 1) / (predicted.sum() + truth.sum() + 1)
    return nn.functional.binary_cross_entropy_with_logits(logits, truth) + 1 - overlap


def train(rows, structure, work):
    size, pairs = SIZES[structure], []
    for row in rows:
        if row.split != "test" and structure in row.masks:
            photograph = read_photograph(row.image)
            mask = read_mask(row.masks[structure], photograph.size)
            pairs.append((network_input(photograph.pixels, size), shrink(mask, size)))

    def draw(rng):
        axes = [axis for axis in (1, 2) if rng.random() < 0.5]
        return tuple(np.flip(each, axes).copy() for each in pairs[rng.integers(len(pairs))])

    torch.manual_seed(0)
    network = UNet()
    schedule = TrainingSchedule(EPOCHS * len(pairs) // BATCH_SIZE, BATCH_SIZE)
    optimiser = torch.optim.Adam(network.parameters(), 5e-4)
    return fit_network(
        network, optimiser, draw, loss, schedule, checkpoint=work / f"{structure}.pt"
    )


@torch.no_grad()
def probability(network, pixels, size):
    return network(torch.from_numpy(network_input(pixels, size))[None])[0, 0].sigmoid().numpy()


def has_circle(disc):
    found = find_regions((cv2.resize(disc, (640, 640)) * 255).astype(np.uint8), 128)
    return any(fit_hough(region) for region in found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="a folder for checkpoints")
    arguments = parser.parse_args()
    rows = read_manifest(arguments.manifest)
    for structure, size in SIZES.items():
        network = train(rows, structure, arguments.work)
        scores, wrong = [], []
        for row in (row for row in rows if row.split == "test"):
            photograph = read_photograph(row.image)
            found = probability(network, photograph.pixels, size)
            if structure in row.masks:
                truth = read_mask(row.masks[structure], photograph.size)
                scores.append(compute_dice(cv2.resize(found, photograph.size) > 0.5, truth))
            if structure == "disc":
                wrong.append(has_circle(found) != row.disc_visible)
        print(f"{structure} Dice: {np.mean(scores):.3f}, n = {len(scores)}", flush=True)
        if wrong:
            print(f"discs missed or invented: {sum(wrong)} of {len(wrong)}", flush=True)


if __name__ == "__main__":
    main()
