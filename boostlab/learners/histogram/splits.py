"""Choosing a node's split from its histogram."""

import numpy as np

from boostlab.learners.histogram.compiler import small_part
from boostlab.learners.histogram.intrinsics import (
    TIE,
    code_starts_at,
    cuts_at,
    edge_starts_at,
    gains_at,
    has_blanks_at,
    highs_at,
    histograms_at,
    line_starts_at,
    lows_at,
    node_at,
    scan_block,
    signs_at,
    slot_at,
    zero_codes_at,
)
from boostlab.learners.histogram.layout import LANES, LARGEST, Job, Slot

NOISE = 1e-9  # differences between means below this share of a typical target are rounding


@small_part
def choose_split(job: Job, index: int) -> float:
    """Put the best split in the slot. Return its strength in squared quantisation steps, or -1 if there is none."""
    slot = slot_at(job, index)
    mask = (1 << job.count_bits) - 1
    rows, G, W = slot.total & mask, np.float64(slot.total >> job.count_bits), np.float64(slot.weight)
    # The penalty pulls towards zero, not towards the centre that was taken from the targets.
    l2, centre = job.l2 * slot.weight_scale, slot.centre * slot.scale / slot.weight_scale
    slope = (G - 2 * l2 * centre) / (W + 2 * l2)
    to_steps = (W + 2 * l2) * W / rows
    noise = (NOISE * job.resolution) * (NOISE * job.resolution) * rows / to_steps
    whole = (job.count_bits, mask, mask if job.n_planes == 1 else -1, job.min_rows, rows - job.min_rows)
    real = (slope, (slope + centre) * l2, l2, W, noise)

    width = job.n_blocks * LANES
    for block in range(job.n_blocks):
        line = line_starts_at(job, block)[0]
        height, start = line_starts_at(job, block)[1] - line, index * job.n_planes * job.plane_size + line * LANES
        sums, weights = histograms_at(job, start), histograms_at(job, start + (job.n_planes - 1) * job.plane_size)
        for plane in range(job.n_planes if code_starts_at(job, block)[0] < 0 else 0):
            _count_zeros(
                weights if plane else sums,
                height,
                zero_codes_at(job, block * LANES),
                slot.weight if plane else slot.total,
            )
        for side in range(1 + has_blanks_at(job, block)[0]):
            out = (gains_at(job, side * width + block * LANES), cuts_at(job, side * width + block * LANES))
            scan_block(sums, weights, signs_at(job, block * LANES), height, side, job.is_plain != 0, whole, real, out)

    score = _choose_feature(job, slot, noise)
    mean = G / W + centre
    slot.gain = score * (W + 2 * l2) - mean * W * mean * W * l2 / ((W + l2) * (W + 2 * l2))
    return score * to_steps if score >= 0 else -1.0


@small_part
def _count_zeros(entries: np.ndarray, height: int, zero_codes: np.ndarray, total: int) -> None:
    """In each lane of a sparse block, give the bin of the zeros whatever its bins lack of the total."""
    for lane in range(LANES):
        rest = total
        for code in range(height):
            rest -= entries[code * LANES + lane]
        entries[zero_codes[lane] * LANES + lane] += rest


@small_part
def _choose_feature(job: Job, slot: Slot, noise: float) -> float:
    """Take the first best of `max_features` features, drawn from those that can be split."""
    gains, width = gains_at(job, 0), job.n_blocks * LANES
    usable = 0
    for feature in range(job.n_features):
        usable += max(gains[feature], gains[width + feature]) >= 0
    wanted, best, bar = job.max_features, -1.0, -1.0
    for feature in range(job.n_features):
        if max(gains[feature], gains[width + feature]) < 0:
            continue
        if wanted >= usable or _uniform(job) * usable < wanted:
            wanted -= 1
            for side in range(2):
                if gains[side * width + feature] > bar:
                    best = gains[side * width + feature]
                    bar = best * TIE + noise
                    slot.feature, slot.blanks_right = feature, 1 - side
                    slot.cut = cuts_at(job, side * width)[feature]
        usable -= 1
    return best


@small_part
def _uniform(job: Job) -> float:
    """The next number of Knuth's 64-bit linear congruential generator, in [0, 1)."""
    job.seed = np.uint64(job.seed) * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (np.uint64(job.seed) >> np.uint64(11)) * 2.0**-53


@small_part
def record_split(job: Job, index: int) -> None:
    """Total the left side of the slot's split, and write the split into its node in the units of X."""
    slot = slot_at(job, index)
    lines = line_starts_at(job, slot.feature // LANES)
    height, start = lines[1] - lines[0], index * job.n_planes * job.plane_size + lines[0] * LANES + slot.feature % LANES
    sums, weights = histograms_at(job, start), histograms_at(job, start + (job.n_planes - 1) * job.plane_size)
    total = weight = 0
    for code in range(slot.blanks_right, slot.cut + 1):
        total += sums[code * LANES]
        weight += weights[code * LANES]
    slot.left_total = total
    slot.left_weight = weight if job.n_planes == 2 else total & ((1 << job.count_bits) - 1)

    node = node_at(job, slot.node)
    node.feature, node.left = slot.feature, job.n_nodes
    job.n_nodes += 2
    # A node that met no blanks sends them the way most of its weight went.
    node.blanks_right = slot.blanks_right if sums[0] else 2 * slot.left_weight <= slot.weight * TIE
    shrink = job.root_scale / slot.scale
    node.gain = max(slot.gain, 0.0) * shrink * shrink * slot.weight_scale / job.root_weight_scale

    following = slot.cut + 1
    while following < height and sums[following * LANES] == 0:
        following += 1
    if following == height:  # blanks against the rest
        node.threshold = LARGEST
    else:
        edges = edge_starts_at(job, slot.feature)[0]
        below, above = highs_at(job, edges)[slot.cut], lows_at(job, edges)[following]
        middle = below / 2 + above / 2
        node.threshold = middle if below <= middle < above else below
