"""Finding installed fonts for the letters that matplotlib's own font lacks."""

from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def add_fallback_fonts(texts: list[Text]) -> None:
    letters = frozenset(letter for text in texts for letter in text.get_text() if ord(letter) > 0x24F)
    own = font_manager.findfont(font_manager.FontProperties())
    missing = letters - _held(own, letters)
    if missing:
        families = _families_with(missing)
        for text in texts:
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *families])))


@cache
def _families_with(letters: frozenset[str]) -> list[str]:
    """As few fonts as hold the letters. They are sought on disk, since matplotlib's list misses newer ones."""
    holds = {path: _held(path, letters) for path in sorted(font_manager.findSystemFonts())}
    families = []
    while any(holds.values()):
        best = max(holds, key=lambda path: (len(holds[path]), "sans" in path.lower()))
        family = FT2Font(best).family_name
        for path in holds:  # with its bold and regular faces
            if holds[path] and FT2Font(path).family_name == family:
                font_manager.fontManager.addfont(path)
        families.append(family)
        holds = {path: held - holds[best] for path, held in holds.items()}
    return families


def _held(path: str, letters: frozenset[str]) -> set[str]:
    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):  # not a font that FreeType reads
        return set()
    return {letter for letter in letters if font.scalable and font.get_char_index(ord(letter))}
