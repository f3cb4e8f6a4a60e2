"""Read the JSON model that a study saves."""

from pathlib import Path

from pydantic import BaseModel, ValidationError

from serrata.errors import InputError
from serrata.io.opening import MEGABYTE, translate_read_errors

MODEL_FILE = "model.json"
_MAX_MODEL_BYTES = 200 * MEGABYTE


def resolve_model_path(path: str | Path) -> Path:
    """Return `path`, or the recommended model in it if it is the directory of a study."""
    return Path(path, MODEL_FILE) if Path(path).is_dir() else Path(path)


def read_model[T: BaseModel](path: str | Path, schema: type[T], kind: str, command: str) -> T:
    """Validate the file against `schema`. `kind` and `command` name the model in errors."""
    with translate_read_errors(path := resolve_model_path(path), kind, _MAX_MODEL_BYTES):
        try:
            return schema.model_validate_json(path.read_bytes(), extra="forbid")
        except ValidationError as error:
            detail = error.errors()[0]
            raise InputError(
                f"{path} is not a {kind} of format 1, or comes from a newer Serrata "
                f"({'.'.join(map(str, detail['loc'])) or 'the file'}: {detail['msg']}). "
                f"Give a model that `serrata {command}` wrote, such as its {MODEL_FILE}."
            ) from None
