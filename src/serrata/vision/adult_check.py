"""Refuse an image that the adult networks, and the adult eye's scale, do not apply to."""

from serrata.errors import InputError
from serrata.io.opening import get_source_path
from serrata.io.pixels import ImageSource
from serrata.vision.adult_disc import find_adult_disc
from serrata.vision.adult_models import load_adult_models
from serrata.vision.field import read_canvas
from serrata.vision.quality import ADULT_THRESHOLD
from serrata.vision.structures import load_shipped_model, segment_canvas

_MIN_ADULT_DISC_PX = 40
"""On the disc network's canvas. In the train splits, infants' discs reach 39."""


def check_adult_photograph(source: ImageSource) -> None:
    """Raise InputError if `source` is an infant's wide-field photograph, or is not in colour."""
    path, canvas = get_source_path(source), read_canvas(source)
    if canvas.non_colour_modality:
        raise InputError(
            f"{path} is not a colour photograph: its header says {canvas.non_colour_modality!r}. "
            "Use a colour fundus photograph of the eye."
        )
    prediction = segment_canvas(canvas, load_shipped_model()).prediction
    if (
        prediction
        and prediction.adult_probability < ADULT_THRESHOLD
        and not _has_adult_disc(source)
    ):
        raise InputError(
            f"{path} does not look like an adult's fundus photograph: it may be an infant's, or a "
            "wide-field one. A laser plan needs a 30-60° colour photograph of an adult's macula."
        )


def _has_adult_disc(source: ImageSource) -> bool:
    """Return whether the disc is too large, relative to the field, for a wide-field camera."""
    model = load_adult_models().disc
    disc, _ = find_adult_disc(read_canvas(source, model.settings.field_px), model)
    return disc is not None and disc.diameter >= _MIN_ADULT_DISC_PX
