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
_SECONDS = "[0-9]{2}(?:[.,][0-9]+)?"
_TIME = "|".join(
    [
        f"[0-9]{{1,2}}[:.h][0-9]{{2}}(?:[:.]{_SECONDS})?",
        "[0-9]{2}-[0-9]{2}-[0-9]{2}",
        f"[0-2][0-9][0-5][0-9](?:{_SECONDS})?",
    ]
)
CLOCK = f"(?:{_TIME}) ?(?i:[ap]m)? ?(?:Z|UTC|GMT|[-+][0-9]{{2}}(?::?[0-9]{{2}})?)?"
_PACKED_DAY = "(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]"  # with no time after it, this is a number
DATE = f"(?:{DAY})(?:(?:[T_:]|,? +){CLOCK})?|{_PACKED_DAY}[T_: ]{CLOCK}"
DATE_PARTS = f"(?P<day>{DAY}|{_PACKED_DAY})(?:(?:[T_:]|,? +)(?P<clock>{CLOCK}))?"
DURATION = f"-?(?:[0-9]{{1,4}} days?,? [+]?)?[0-9]{{1,6}}:[0-5][0-9]:{_SECONDS}"  # 12:30 may be hours or minutes
DEBIT = r"\([0-9.,]*[.,][0-9]+\)|[0-9.,]*[.,][0-9]+-"  # not read, but no reason to take a column for text
FOOTNOTE = "[*#†‡]+"

# A number with its unit, as in "$12", "12%" or "12 kg". Without the space, "12a" is a label.
QUANTITY = f"(?P<before>[$€£¥] ?)?(?P<number>{ANY_NUMBER})(?P<after>[%€]|°[CF]?|[ \u00a0][^0-9 ][^ ]{{0,9}})?"

FLAG = "(?i:true|false)"
_SYMBOL = (
    r"(?:[fpnuµμmcdhkMGT]?(?:m|g|s|A|K|mol|Hz|N|Pa|J|W|Wh|C|V|F|Ω|[Oo]hm|S|T|H|[lL]|eV|bar|rad|Gy|Sv|Bq|M|cal|pc|B)"
    r"|°[CF]?|deg(?:rees?)? ?[CF]?|(?:sec|second|min|minute|hr|hour|day|year|count|meter|metre|inch|lb)s?|h|d|yr|t"
    r"|(?i:volts?|amps?|watts?|celsius|kelvin|knots?|lux)"
    r"|pp[mbt]|psi|atm|[Tt]orr|mmHg|rpm|ft|in|mph|Å|a\.u\.|(?:wt|vol)? ?%|percent|‰|[$€£¥]|USD|EUR|units?)"
    r"(?:\^?-?[1-4]|⁻?[¹²³])?"
)
UNIT = re.compile(rf"[(\[](?![\d.,]+[)\]]).*[)\]]|(?:1?/)?{_SYMBOL}(?:[/*·. ]{_SYMBOL})*")
DESCRIPTION = re.compile(
    r"[-–—]+|\d{1,2}[sdn]|\(?[AIFE]\d{1,2}\.\d+\)?|%[-\d.]*[dfegs]"  # no unit, or a field's format
    r"|(?i:int(?:eger|32|64)?|float(?:32|64)?|double|real|numeric|number|str(?:ing)?|text|char|date(?:time)?|bool(?:ean)?)"
    r"|Avg|Tot|Smp|Min|Max|Std"
)
MARKER = re.compile(r"\[\D+\]|[-*>=<]{3,} ?\w.*|-?(?:BEGIN|END) .*|[A-Z_]*DATA")  # ends a block of settings
RULE = re.compile(r"[-=_:+|*]{3,}")
_COMMENT = re.compile(r"#|//|[%!;](?: |$)")
SUMMARY = re.compile(r"(grand )?(totals?|sum|summe|gesamt|mean|average|avg|median|std|stdev)\b[ :.]*", re.IGNORECASE)
_VALUE = re.compile(f"{ANY_NUMBER}|{DATE}|{DURATION}")


def is_value(cell: str) -> bool:
    """Whether a cell is a number, a date or a duration."""
    return _VALUE.fullmatch(cell) is not None


def is_comment(first_cell: str) -> bool:
    return first_cell not in MISSING_VALUE and _COMMENT.match(first_cell) is not None
