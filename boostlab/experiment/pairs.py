"""What is typed into a box: a number, or a list of names and values such as a formula's constants."""

import ast
import re

from boostlab.experiment.source import Keywords


def parse_pairs(text: str) -> Keywords | None:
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


def format_pairs(pairs: Keywords | None) -> str:
    return ", ".join(f"{name} = {value!r}" for name, value in (pairs or {}).items())


def parse_constants(text: str) -> dict[str, float | None] | None:
    """Names of constants, each with its starting value or None.

    >>> parse_constants("a, lambda = 0.5")
    {'a': None, 'lambda': 0.5}
    """
    constants = {}
    for part in filter(str.strip, text.split(",")):
        name, has_start, start = (each.strip(" `") for each in part.partition("="))
        if not re.fullmatch(r"[^\W\d]\w*|`.+`", part.partition("=")[0].strip()):
            raise ValueError(f"Cannot read {text!r}. Write names such as a, b = 0.5, with a point in each number.")
        constants[name] = parse_number(start) if has_start else None
    return constants or None


def format_constants(constants: dict[str, float | None] | None) -> str:
    spelt = {name if name.isidentifier() else f"`{name}`": start for name, start in (constants or {}).items()}
    return ", ".join(name if start is None else f"{name} = {start!r}" for name, start in spelt.items())


def parse_number(text: str) -> float:
    """A whole number stays one.

    >>> parse_number("1e3"), parse_number("−0.5")
    (1000, -0.5)
    """
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        raise ValueError(f"{text.strip()!r} is not a number. Write it with a point, as in 0.001 or 1e-3.") from None
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
