"""Shapley values of a sum of fitted learners, in the game where an absent column comes from a background row."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from boostlab.aliases import Array, Table

EXACT_CALLS = 4096  # every coalition is tried if one row needs no more predictions than this
SAMPLED_CALLS = 2048  # and otherwise about so many
FEWEST_ORDERS = 4


@dataclass(frozen=True)
class Design:
    """The mixed rows to predict for each explained row, and how their predictions add up to its shares."""

    present: Array  # by mixture and player: whether that player's columns come from the explained row
    partner: Array  # by mixture: the background row that gives the other columns
    factors: sparse.csr_array  # by player and mixture


def make_design(n_players: int, weight: Array, ranking: Array) -> Design:
    """`weight` sums to 1 over the background rows. `ranking` orders them so that neighbours are alike."""
    if len(weight) * 2**n_players <= EXACT_CALLS:
        return _every_coalition(n_players, np.arange(len(weight)), weight)
    if 2**n_players <= 4 * (n_players + 1):  # it costs little more than two orders do
        n_rows = EXACT_CALLS // 2**n_players
        return _every_coalition(n_players, _evenly(ranking, weight, n_rows), np.full(n_rows, 1 / n_rows))
    n_orders = max(FEWEST_ORDERS, SAMPLED_CALLS // (2 * n_players + 2))
    return _sampled_orders(n_players, _evenly(ranking, weight, n_orders))


def _evenly(ranking: Array, weight: Array, n: int) -> Array:
    """`n` rows at even steps of weight along `ranking`, which stand for the whole better than a random draw."""
    ends = np.cumsum(weight[ranking])
    return ranking[np.searchsorted(ends, (np.arange(n) + 0.5) / n * ends[-1])]


def _every_coalition(n_players: int, partners: Array, weight: Array) -> Design:
    present = (np.arange(2**n_players)[:, None] >> np.arange(n_players) & 1).astype(bool)
    n_others = present.sum(axis=1, keepdims=True) - present  # in the coalition that each player joins
    chance = np.array([1 / (n_players * math.comb(n_players - 1, size)) for size in range(n_players)])
    factors = np.where(present, 1, -1) * chance[n_others]
    partner = np.repeat(partners, len(present))
    return Design(np.tile(present, (len(weight), 1)), partner, sparse.csr_array(np.kron(weight, factors.T)))


def _sampled_orders(n_players: int, partners: Array) -> Design:
    """The players join in a random order, then in its reverse, which is exact for effects of one or two columns."""
    turns = np.random.default_rng(0).permuted(np.tile(np.arange(n_players), (len(partners), 1)), axis=1)
    turns = np.vstack([turns, n_players - 1 - turns])
    present = turns[:, None, :] < np.arange(n_players + 1)[None, :, None]
    before = (turns + (n_players + 1) * np.arange(len(turns))[:, None]).ravel()  # the mixture that each player joins
    players = np.tile(np.arange(n_players), 2 * len(turns))
    signs = np.repeat([1.0, -1.0], len(before)) / len(turns)
    factors = sparse.csr_array((signs, (players, np.r_[before + 1, before])), (n_players, len(turns) * (n_players + 1)))
    return Design(present.reshape(-1, n_players), np.repeat(np.tile(partners, 2), n_players + 1), factors)


def mixed_shares(
    staged: Callable[[Table], Iterable[Array]], X: Table, background: Table, players: Array, design: Design
) -> Iterator[Array]:
    """For each array of predictions that `staged` yields, the shares by row of X and player.

    `players` has the player of each column, or -1 for one that the predictions ignore.
    """
    n_rows, present = X.shape[0], design.present[:, players]
    own, other = np.repeat(np.arange(n_rows), len(present)), np.tile(design.partner, n_rows)
    is_own = np.tile(present, (n_rows, 1))
    if isinstance(X, pd.DataFrame):
        both = pd.concat([X, background], ignore_index=True)
        picks = np.where(is_own, own[:, None], n_rows + other[:, None])
        mixtures = pd.DataFrame({j: both.iloc[:, j].array.take(picks[:, j]) for j in range(X.shape[1])})
        mixtures.columns = X.columns
    elif sparse.issparse(X):
        mixtures = sparse.csr_array(sparse.csr_array(X)[own] * is_own + sparse.csr_array(background)[other] * ~is_own)
    else:
        mixtures = np.where(is_own, X[own], background[other])
    for predictions in staged(mixtures):
        yield (design.factors @ predictions.reshape(n_rows, -1).T).T
