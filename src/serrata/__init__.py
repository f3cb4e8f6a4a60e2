"""Open, offline decision support for retinal screening and treatment."""

from importlib.metadata import version

import lazy_loader

__version__ = version("serrata")
# Lazy imports keep `serrata --help` from loading OpenCV. The names are in __init__.pyi.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
