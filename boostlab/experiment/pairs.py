"""Typed lists of names and values, such as a formula's constants."""

import ast
from typing import Any


def parse_pairs(text: str) -> dict[str, Any] | None:
    """Names and literal values. Nothing is run.

    >>> parse_pairs('a = 1, sep=";"')
    {'a': 1, 'sep': ';'}
    """
    try:
        call = ast.parse(f"f({text[:2000]})", mode="eval").body
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
            pairs = {each.arg: ast.literal_eval(each.value) for each in call.keywords if each.arg}
            if len(pairs) == len(call.keywords):
                return pairs or None
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise ValueError(f"Cannot read {text!r}. Write name = value, with commas between them and quotes around text.")


def format_pairs(pairs: dict[str, Any] | None) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in (pairs or {}).items())
