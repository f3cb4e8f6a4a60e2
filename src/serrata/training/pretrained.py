"""The ImageNet networks from which the graders, the fovea's network and image models start."""

from typing import Any

import timm
from torch import nn

from serrata.errors import InputError

DEFAULT_BACKBONE = "regnety_002.pycls_in1k"


def load_pretrained(
    weights: str, name: str = DEFAULT_BACKBONE, *, alternative_hint: str = "", **options: Any
) -> nn.Module:
    """Create timm's model `name` with `options`. `weights` is "imagenet", "random" or a file.

    `or_else` is another way out, for the message if the weights cannot be had.
    """
    if not timm.is_model(name):
        raise InputError(f"There is no network {name!r}; use a name from timm.")
    source = {} if weights in ("imagenet", "random") else {"file": weights}
    try:
        return timm.create_model(
            name, weights != "random", pretrained_cfg_overlay=source, **options
        )
    except Exception as error:  # The hub, its transport and the file formats share no other base.
        raise InputError(
            f"The weights {weights!r} could not be loaded ({type(error).__name__}). Offline, "
            f"give `weights` a copy of model.safetensors from timm/{name}{alternative_hint}."
        ) from error
