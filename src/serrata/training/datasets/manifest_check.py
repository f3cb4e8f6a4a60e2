"""Find every problem in a manifest before a long job starts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from serrata.errors import InputError
from serrata.io.masks import read_mask
from serrata.io.opening import compute_file_digest
from serrata.io.photographs import read_photograph
from serrata.training.datasets.manifests import ManifestRow


def check_manifest(rows: Sequence[ManifestRow]) -> list[str]:
    """Return one message per problem, each naming its line."""
    problems = [
        f"{row.row.location}: {problem}" for row in rows for problem in _list_row_problems(row)
    ]
    return problems + list(_find_split_leaks(rows))


def _list_row_problems(row: ManifestRow) -> Iterator[str]:
    try:
        size = read_photograph(row.image, min_size_px=1).size
    except InputError as error:
        yield str(error)
        size = None
    marked = {}
    for structure, path in row.masks.items():
        try:
            marked[structure] = bool(read_mask(path, size).any())
        except InputError as error:
            yield str(error)
    if row.rop is False and marked.get("ridge"):
        yield "rop is no, but the ridge mask marks a ridge. Correct one of them."
    if row.disc_visible is False and marked.get("disc"):
        yield "disc_visible is no, but the disc mask marks a disc. Correct one of them."
    if row.disc_visible and marked.get("disc") is False:
        yield "disc_visible is yes, but the disc mask is empty. Correct one of them."


def _find_split_leaks(rows: Sequence[ManifestRow]) -> Iterator[str]:
    related = defaultdict(list)
    for row in rows:
        related["group", row.group].append(row)
        try:
            related["file", compute_file_digest(row.image)].append(row)
        except OSError:
            continue  # Already listed as unreadable.
    for (kind, key), members in related.items():
        splits = sorted({row.split for row in members})
        if len(splits) > 1:
            subject = f"group {key!r}" if kind == "group" else "the same photograph"
            lines = ", ".join(str(row.line) for row in members)
            yield f"lines {lines}: {subject} is in {' and '.join(splits)}. Keep it in one split."
