"""Looking up what a user typed, with an error that suggests the nearest name."""

import difflib
import re
from collections.abc import Hashable, Iterable, Mapping


def unknown(kind: str, name: object, known: Iterable[Hashable]) -> ValueError:
    """The error for a `name` that is not among `known`."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1, cutoff=0.5)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:24]) + (", ..." if len(names) > 24 else "")
    return ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {listed or 'nothing'}.")


def canonical(kind: str, name: object, known: Iterable[str], aliases: Mapping[str, str] | None = None) -> str:
    """The entry of `known` that `name` spells, whatever its case, spaces, hyphens and underscores."""
    known = list(known)
    if isinstance(name, str):
        spellings = {**(aliases or {}), **{each: each for each in known}}
        found = {_fold(spelling): meant for spelling, meant in spellings.items()}.get(_fold(name))
        if found is not None:
            return found
    raise unknown(kind, name, known)


def _fold(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
