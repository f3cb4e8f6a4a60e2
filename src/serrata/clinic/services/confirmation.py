"""Query an entry that is unusual but possible, and accept it once the user has confirmed it."""

import hashlib
from collections.abc import Sequence

from serrata.errors import InputError


class ConfirmationRequiredError(InputError):
    """Nothing was saved. Repeat the call with `token` as its `confirmation` to save it."""

    def __init__(self, queries: Sequence[str]) -> None:
        super().__init__(" ".join(queries))
        self.queries = tuple(queries)
        self.token = hashlib.sha256(repr(self.queries).encode()).hexdigest()[:16]


def require_confirmation(queries: Sequence[str], confirmation: str) -> None:
    """Raise `ConfirmationRequired` unless `confirmation` is the token of exactly these queries."""
    error = ConfirmationRequiredError(queries)
    if queries and confirmation != error.token:
        raise error
