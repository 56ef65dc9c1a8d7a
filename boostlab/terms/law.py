"""A base with terms, and its text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, reduce
from itertools import count, islice
from typing import Self, TypeAlias

from boostlab.aliases import Array
from boostlab.formula.expression import added_parts, bracketed, quote, replace_names, tidy
from boostlab.terms.monomials import POWERS, Monomial, power_of
from boostlab.terms.shapes import ITSELF, MULTIPLE, POWER, Shape

_AGAIN = 0.5


class Role(Enum):
    ADDED = "is added"
    TIMES_BASE = "multiplies the base"
    TIMES_ALL = "multiplies the base and the added terms"
    LINKED = "is added on the scale of the loss's link"


Scope: TypeAlias = Role | int | str  # or what the term multiplies within the base: a part by number, or a constant


@dataclass(frozen=True)
class Piece:
    shape: Shape
    argument: Monomial
    values: tuple[float, ...]

    def text(self, names: Iterator[str]) -> str:
        template, argument = self.shape.template, self.argument.text
        if argument.partition("/")[0] == "1" and "*u" in template:  # c/x, and not c*1/x
            template, argument = template.replace("*u", "/u" if argument != "1" else ""), argument[2:]
        return replace_names(template, {"u": argument} | {name: next(names) for name in self.shape.constants})


@dataclass(frozen=True)
class Term:
    """A product of pieces."""

    scope: Scope
    pieces: tuple[Piece, ...]
    place_cost: float  # of there being a term, and of where it stands
    is_relative: bool = False  # whether it multiplies as (1 + the product)

    def text(self, names: Iterator[str]) -> str:
        text = reduce(_times, (piece.text(names) for piece in self.pieces))
        return f"(1 + {text})" if self.is_relative else text

    @property
    def cost(self) -> float:
        """Its description length, beyond that of its constants."""
        return self.place_cost + sum(piece.shape.cost + piece.argument.cost for piece in self.pieces)

    def has_room_for(self, piece: Piece) -> bool:
        """A term stays short: it takes a second shape only of the same argument, as a wave that dies away does."""
        return piece.shape is ITSELF or all(each.argument.text == piece.argument.text for each in self.pieces[1:])

    def times(self, pieces: tuple[Piece, ...]) -> Self:
        """An added term with more factors. A plain product joins the one after its coefficient."""
        first, *others = self.pieces
        for piece in pieces:
            if piece.shape is ITSELF:
                first = replace(first, argument=first.argument * piece.argument)
            else:
                others.append(piece)
        return replace(self, pieces=(first, *others))

    def simpler(self) -> Iterator[Self]:
        """With one piece fewer, one column fewer after its coefficient, or a fixed exponent for a fitted one."""
        for i, piece in enumerate(self.pieces):
            before, after = self.pieces[:i], self.pieces[i + 1 :]
            if i or (after and self.scope not in (Role.ADDED, Role.LINKED) and not self.is_relative):
                yield replace(self, pieces=before + after)
            if piece.shape is MULTIPLE:
                for pair in piece.argument.powers:
                    rest = Monomial(tuple(each for each in piece.argument.powers if each is not pair))
                    yield replace(self, pieces=(*before, replace(piece, argument=rest), *after))
            if piece.shape is POWER:
                variable = piece.argument.powers[0][0]
                nearest = min(filter(variable.allows, POWERS), key=lambda power: abs(power - piece.values[0]))
                fixed = (Piece(ITSELF, power_of(variable, nearest), ()),)
                yield replace(self, pieces=before + after).times(fixed) if i else replace(self, pieces=fixed + after)

    @cached_property
    def key(self) -> tuple[str, str]:
        return str(self.scope), self.text(f"k{i}" for i in count())


@dataclass(frozen=True)
class Base:
    text: str
    constants: tuple[str, ...]
    nonlinear: tuple[int, ...]  # positions among the constants
    bounds: dict[str, tuple[float, float]]
    taken: frozenset[str]  # names that a new constant cannot have
    link: str

    @cached_property
    def parts(self) -> list[tuple[str, str]]:
        return added_parts(self.text)

    def new_names(self) -> Iterator[str]:
        return (name for i in count(1) if (name := f"c{i}") not in self.taken)


@dataclass(frozen=True)
class Law:
    base: Base
    base_values: tuple[float, ...]
    terms: tuple[Term, ...] = ()

    @cached_property
    def key(self) -> tuple[tuple[str, str], ...]:
        """The same for the same terms in any order."""
        return tuple(sorted(term.key for term in self.terms))

    @property
    def cost(self) -> float:
        """The terms' description length, beyond that of their constants. A column is cheap to name again."""
        uses = Counter(variable for piece in self.pieces for variable in piece.argument.variables)
        saved = sum((n_uses - 1) * (variable.cost - _AGAIN) for variable, n_uses in uses.items())
        return sum(term.cost for term in self.terms) - saved

    @property
    def pieces(self) -> list[Piece]:
        return [piece for term in self.terms for piece in term.pieces]

    @property
    def columns(self) -> set[str]:
        """Those that the terms read."""
        return {name for piece in self.pieces for variable in piece.argument.variables for name in variable.columns}

    @property
    def values(self) -> list[float]:
        return [*self.base_values, *(value for piece in self.pieces for value in piece.values)]

    @property
    def constants(self) -> list[str]:
        return [*self.base.constants, *islice(self.base.new_names(), len(self.values) - len(self.base_values))]

    @cached_property
    def term_texts(self) -> list[str]:
        names = self.base.new_names()
        return [term.text(names) for term in self.terms]

    @cached_property
    def text(self) -> str:
        text = self.base.text
        if any(isinstance(term.scope, int) for term in self.terms):
            parts = (f" {sign} {_product(part, self._texts(i))}" for i, (sign, part) in enumerate(self.base.parts))
            text = "".join(parts).removeprefix(" + ")
        varying = {name: f"({_product(quote(name), self._texts(name))})" for name in self._varying_constants}
        text = _product(tidy(replace_names(text, varying)) if varying else text, self._texts(Role.TIMES_BASE))
        if added := self._texts(Role.ADDED):
            text = " + ".join([text if len(self.base.parts) > 1 else bracketed(text), *added])
        text = _product(text, self._texts(Role.TIMES_ALL))
        if not (linked := " + ".join(self._texts(Role.LINKED))):
            return text
        return _product(text, [f"exp({linked})"]) if self.base.link == "log" else f"expit(logit({text}) + {linked})"

    @property
    def _varying_constants(self) -> set[str]:
        return {term.scope for term in self.terms if isinstance(term.scope, str)}

    def _texts(self, scope: Scope) -> list[str]:
        return [text for term, text in zip(self.terms, self.term_texts, strict=True) if term.scope == scope]

    def at(self, values: Array) -> Self:
        """With other values of the constants."""
        rest = iter(values.tolist())

        def refilled(piece: Piece) -> Piece:
            return Piece(piece.shape, piece.argument, tuple(islice(rest, len(piece.values))))

        base_values = tuple(islice(rest, len(self.base_values)))
        terms = tuple(replace(term, pieces=tuple(map(refilled, term.pieces))) for term in self.terms)
        return replace(self, base_values=base_values, terms=terms)

    def with_terms(self, terms: Iterable[Term]) -> Self:
        terms = tuple(terms)
        if all(term.scope is not Role.ADDED for term in terms):
            terms = tuple(replace(t, scope=Role.TIMES_BASE) if t.scope is Role.TIMES_ALL else t for t in terms)
        return replace(self, terms=terms)

    def times(self, place: Scope | Term, pieces: tuple[Piece, ...], cost: float) -> Self:
        """With a factor on part of the base, on all of it, on everything, or on one added term."""
        if not isinstance(place, Term):
            return self.with_terms([*self.terms, Term(place, pieces, cost)])
        longer = replace(place.times(pieces), place_cost=place.place_cost + cost / 2)
        return self.with_terms(longer if term is place else term for term in self.terms)

    def shortened(self) -> list[Self]:
        """Without each term in turn."""
        return [self.with_terms(term for term in self.terms if term is not dropped) for dropped in self.terms]

    def simplified(self) -> list[Self]:
        """With each term in turn made simpler in one way."""
        changes = ((term, simpler) for term in self.terms for simpler in term.simpler())
        return [self.with_terms(new if term is old else term for term in self.terms) for old, new in changes]


def _product(text: str, factors: Sequence[str]) -> str:
    return reduce(_times, factors, bracketed(text)) if factors else text


def _times(left: str, right: str) -> str:
    return left + right[1:] if right.startswith("1/") else f"{left}*{right}"
