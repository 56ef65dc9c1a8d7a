"""How numbers, dates, units and missing values are spelled. The patterns suit both `re` and Arrow."""

import re

PADDING = " \t\r\n\0\x1a\u00a0\u2009\u202f\u3000\u200b\ufeff"
GROUPING = " '’\u00a0\u2009\u202f"
MINUS = "−–"

# Letter case matters: "Na" is sodium.
MISSING_TEXT = frozenset(
    {"", "?", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "<NA>", "NULL", "null", r"\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}
)
# These mean something in a text column, and nothing among numbers or dates.
MISSING_VALUE = MISSING_TEXT | {"-", "--", "---", "–", "—", "−", ".", "..", "...", "None", "missing"}
MISSING_VALUE |= {"na", "n.a.", "N.A.", "NAN", "Nan", "-nan", "Null"}


def _number(point: str, thousands: str) -> str:
    group = f"[{thousands}{GROUPING}]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:{group}[0-9]{{2}})+{group}[0-9]{{3}})"
    exponent = f"(?:[eE][-+{MINUS}]?[0-9]+|[dD][-+][0-9]+)?"
    return f"[-+{MINUS}]?(?:(?:{whole}(?:[{point}][0-9]*)?|[{point}][0-9]+){exponent}|(?i:inf|infinity)|∞)"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}  # by decimal mark
ANY_NUMBER = "|".join(NUMBER.values())

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}\.?"
_DAY = "[0-9]{1,2}(?:st|nd|rd|th)?"
DAY = "|".join(
    [
        "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}",
        "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}",
        r"[0-9]{1,2}[-/][0-9]{1,2}[-/][0-9]{2}|[0-9]{2}\.[0-9]{2}\.[0-9]{2}",
        f"{_DAY}[-/. ]*{_MONTH}[-/, ]*(?:[0-9]{{4}}|[0-9]{{2}})",
        f"{_MONTH}[-/ ](?:{_DAY}[-/, ]+)?[0-9]{{4}}",
        f"[0-9]{{4}}[-/ ]{_MONTH}[-/ ][0-9]{{1,2}}",
        "[12][0-9]{3}-[01][0-9]",
    ]
)
CLOCK = "[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)? ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+][0-9]{2}(?::?[0-9]{2})?)?"
DATE = f"(?P<day>{DAY})(?:(?:T|,? +)(?P<clock>{CLOCK}))?"

# A number with its unit, as in "$12", "12%" or "12 kg". Without the space, "12a" is a label.
QUANTITY = f"(?P<before>[$€£¥] ?)?(?P<number>{ANY_NUMBER})(?P<after>[%€]|°[CF]?|[ \u00a0][^0-9 ][^ ]{{0,9}})?"

FLAG = "(?i:true|false)"
_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|Wh|C|V|F|Ω|[Oo]hm|S|T|H|[lL]|eV|bar|rad|Gy|Sv|Bq|M|cal|pc|B)"
    r"|°[CF]?|deg(?:rees?)? ?[CF]?|(?:sec|second|min|minute|hr|hour|day|year|count|meter|metre|inch|lb)s?|h|d|yr|t"
    r"|pp[mbt]|psi|atm|[Tt]orr|mmHg|rpm|ft|in|mph|Å|a\.u\.|(?:wt|vol)? ?%|percent|‰|[$€£¥]|USD|EUR|units?)"
    r"(?:\^?-?[1-4]|⁻?[¹²³])?"
)
UNIT = re.compile(rf"[(\[](?![\d.,]+[)\]]).*[)\]]|(?:1?/)?{_SYMBOL}(?:[/*·. ]{_SYMBOL})*")
RULE = re.compile(r"[-=_:+|*]{3,}")
_COMMENT = re.compile(r"#|//|[%!;](?: |$)")
SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average|avg|median|std|stdev)\b[ :.]*", re.IGNORECASE)
_VALUE = re.compile(f"{ANY_NUMBER}|{DATE}")


def is_value(cell: str) -> bool:
    """Whether a cell is a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def is_comment(first_cell: str) -> bool:
    return first_cell not in MISSING_VALUE and _COMMENT.match(first_cell) is not None
