"""Which terms are worth screening: those of the few columns along which the residuals show the most structure."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from itertools import combinations, permutations, product

import numpy as np

from boostlab.aliases import Array
from boostlab.formula.frequencies import periodogram
from boostlab.terms.monomials import ONE, Monomial, Variable, functions_of, offset_of, power_of, powers_of, sums_of
from boostlab.terms.screening import Block, make_blocks
from boostlab.terms.shapes import ITSELF, Shape

_IN_SHAPES = 3  # columns
_IN_PRODUCTS = 5
_BINS = 12
_FAINT = 4.0  # a column whose strength is below this is tried only if it is the strongest
_DEAREST_SHAPE = 13.0  # its cost and that of its argument, beyond a plain column's
_KEPT_CELLS = 12_000_000  # blocks are kept for the next formula up to this size


class Dictionary:
    def __init__(self, columns: Sequence[Variable], parts: Sequence[Variable], read: frozenset[str], rows: Array):
        """`parts` are those of the base, which reads the columns `read`. Terms are screened on `rows`."""
        self.columns, self.parts, self.rows = columns, parts, rows
        self.own = [column for column in columns if column.columns <= read]
        self._ranks = np.array([_ranks(column.values) for column in columns])
        self._functions: dict[Variable, list[Variable]] = {}
        self._powers: dict[Variable, list[Monomial]] = {}
        self._blocks: dict[Hashable, list[Block]] = {}

    def strongest(self, signal: Array, part: Array) -> tuple[list[Variable], list[Variable]]:
        """Columns for shapes, and more for products, given the residuals and the prediction, both weighted."""
        signal = signal / (signal.std() or 1.0)
        strength = np.array([self._strength(i, signal, part) for i in range(len(self.columns))])
        centred = (self._ranks - 0.5) * np.sqrt(12)
        in_pairs = ((centred * signal) @ centred.T) ** 2 / len(signal) - 2 * np.log(len(self.columns))
        strength = np.nan_to_num(np.maximum(strength, in_pairs.max(axis=1)))
        order = np.argsort(-strength, kind="stable")
        strong = [self.columns[i] for i in order if i == order[0] or strength[i] > _FAINT]
        few = list(dict.fromkeys([*strong[: _IN_SHAPES - 1], *self.own, *strong]))[:_IN_SHAPES]
        more = list(dict.fromkeys([*few, *strong[:4], *self.own, *strong]))[:_IN_PRODUCTS]
        return [each for each in self.columns if each in few], [each for each in self.columns if each in more]

    def _strength(self, i: int, signal: Array, part: Array) -> float:
        """χ² beyond what chance would give, of a trend, steps or a wave, alone or times the prediction."""
        ranks, strengths = self._ranks[i], []
        bins = (ranks * _BINS).astype(int)
        for carrier in (np.ones(len(signal)), part, part - part.mean()):
            sums, squares = np.bincount(bins, carrier * signal), np.bincount(bins, carrier**2)
            trend = carrier * (ranks - 0.5)
            strengths += [np.nansum(sums**2 / squares) - 1.5 * _BINS, (trend @ signal) ** 2 / (trend @ trend) - 1]
        power = periodogram(self.columns[i].values[self.rows], signal[self.rows])[1]
        return float(np.nanmax([*strengths, 2 * power.max() / (signal[self.rows] ** 2).sum() - 2 * np.log(len(power))]))

    def atoms(self, columns: Sequence[Variable], dearest: float = np.inf) -> list[Monomial]:
        """Powers of the columns, of their functions, and of the base's parts, up to a cost beyond the column's."""
        names = frozenset().union(*(column.columns for column in columns))
        cheapest = min(column.cost for column in columns)
        families = [(column.cost, [column, *self._functions_of(column)]) for column in columns]
        families.append((cheapest, [part for part in self.parts if part.columns <= names]))
        powers = ((least, each) for least, variables in families for one in variables for each in self._powers_of(one))
        return [each for least, each in powers if each.cost - least <= dearest]

    def products(self, columns: Sequence[Variable], dearest: float) -> list[Monomial]:
        """Products of two atoms, up to a cost beyond that of their columns."""
        return [
            each
            for a, b in combinations(columns, 2)
            for left, right in product(self._powers_of(a), self._powers_of(b))
            if (each := left * right).cost - a.cost - b.cost <= dearest + 1e-9
        ]

    def monomials(self, columns: Sequence[Variable]) -> list[Block]:
        """The block of plain terms, which carriers then multiply."""

        def kinds() -> Iterator[tuple[Shape, Monomial]]:
            sums = [each for one in sums_of(columns) for each in powers_of(one) if each.cost - one.cost <= 3.5]
            for each in (ONE, *self.atoms(columns, 8.0), *sums, *self.products(columns, 4.0)):
                yield ITSELF, each

        return self._kept(("monomials", *columns), kinds)

    def shapes(self, shapes: Sequence[Shape], columns: Sequence[Variable]) -> list[Block]:
        """Shapes of each column, and of simple products of them."""
        groups = [*combinations(columns, 1), *combinations(columns, 2)]
        kept = (self._kept((id(shapes), *group), partial(self._kinds, shapes, group)) for group in groups)
        return [block for blocks in kept for block in blocks]

    def located(self, shapes: Sequence[Shape], columns: Sequence[Variable], signal: Array) -> list[Block]:
        kinds = [kind for column in columns for kind in self._kinds(shapes, [column])]
        return make_blocks(kinds, self.rows, signal)

    def _kinds(self, shapes: Sequence[Shape], group: Sequence[Variable]) -> Iterator[tuple[Shape, Monomial]]:
        names = frozenset().union(*(column.columns for column in group))
        least = max(column.cost for column in group)
        plain = self._plain(group[0]) if len(group) == 1 else None
        arguments = [power_of(part) for part in self.parts if part.columns == names and not part.is_function]
        if len(group) > 1:
            arguments += self.products(group, 3.5) + [power_of(each) for each in sums_of(group)][:1]
            for part, (own, other) in product(self.parts, permutations(group)):
                if part.columns == own.columns and not part.is_function:
                    arguments += [
                        power_of(part) * each for each in self._powers_of(other) if each.cost <= other.cost + 2
                    ]
        else:
            arguments += [each for one in dict.fromkeys([group[0], plain or group[0]]) for each in self._powers_of(one)]
        for shape in shapes:
            if shape.takes == "product":
                yield from ((shape, each) for each in arguments if shape.cost + each.cost - least <= _DEAREST_SHAPE)
            elif plain and _suits(shape, plain):
                yield shape, power_of(plain)

    def _plain(self, column: Variable) -> Variable:
        return column if offset_of(column) is None or len(column.levels) < 4 else self._functions_of(column)[-1]

    def _functions_of(self, column: Variable) -> list[Variable]:
        if column not in self._functions:
            self._functions[column] = list(functions_of(column))
        return self._functions[column]

    def _powers_of(self, variable: Variable) -> list[Monomial]:
        if variable not in self._powers:
            self._powers[variable] = powers_of(variable)
        return self._powers[variable]

    def _kept(self, key: Hashable, kinds: Callable[[], Iterator[tuple[Shape, Monomial]]]) -> list[Block]:
        if key not in self._blocks:
            while sum(block.rows.size for blocks in self._blocks.values() for block in blocks) > _KEPT_CELLS:
                del self._blocks[next(iter(self._blocks))]
            self._blocks[key] = make_blocks(kinds(), self.rows, np.zeros(self._ranks.shape[1]))
        return self._blocks[key]


def _suits(shape: Shape, column: Variable) -> bool:
    if len(column.levels) < 3 + len(shape.constants):
        return False
    return shape.takes != "positive" or bool(column.levels[0] >= 0)


def _ranks(values: Array) -> Array:
    """From 0 to under 1, and equal for equal values."""
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((np.cumsum(counts) - counts / 2) / len(values))[positions]
