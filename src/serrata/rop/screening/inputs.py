"""Give each in-memory image of a batch a name, by which it is then handled like a file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeIs

import numpy as np
from PIL import Image

from serrata.errors import InputError
from serrata.io.opening import is_path
from serrata.io.photographs import DecodedPhotograph, read_photograph
from serrata.io.pixels import ImageSource
from serrata.io.sheets import TableSource, is_table

type ScreeningInput = ImageSource | TableSource


@dataclass
class NamedImages:
    images: dict[str, DecodedPhotograph] = field(default_factory=dict)

    def replace_images(self, item: Any) -> TableSource:
        """Return `item`, with a name in place of it or of any cell that is an in-memory image."""
        if is_path(item):
            return item
        if _is_image(item):
            return self._add_image(item)
        if not is_table(item):
            message = f"`paths` has type {type(item).__name__}; give paths, images or DataFrames."
            raise InputError(message, parameter="paths", value=item)
        table = item.copy()
        for index, (_, column) in enumerate(item.items()):
            if any(map(_is_image, column)):
                table.isetitem(index, [self._add_image(c) if _is_image(c) else c for c in column])
        return table

    def _add_image(self, image: ImageSource) -> str:
        name = f"<image {len(self.images) + 1}>"
        try:
            self.images[name] = read_photograph(image)
        except InputError as error:
            raise InputError(f"{name}: {error}", parameter="paths") from error
        return name


def list_inputs(inputs: Any) -> list[ScreeningInput]:
    """Return `inputs` as a list. An array of 1 or 4 dimensions is a sequence of inputs."""
    is_stack = isinstance(inputs, np.ndarray) and inputs.ndim in (1, 4)
    is_single = is_path(inputs) or _is_image(inputs) or is_table(inputs)
    return [*inputs] if is_stack or (isinstance(inputs, Iterable) and not is_single) else [inputs]


def _is_image(value: object) -> TypeIs[np.ndarray[Any, Any] | Image.Image]:
    return isinstance(value, np.ndarray | Image.Image)
