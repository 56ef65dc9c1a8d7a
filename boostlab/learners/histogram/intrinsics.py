"""Pointers into a job's buffers, and the inner loops that numba does not vectorise or unroll by itself.

All of it is generic LLVM, which lowers the vectors to whatever the processor has.
"""

from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core import cgutils

from boostlab.learners.histogram.layout import AHEAD, BUFFERS, CHUNK, JOB, LANES

intrinsic: Any = numba.extending.intrinsic  # its annotations keep the first argument, which callers do not pass

WHOLE, REAL = ir.IntType(64), ir.DoubleType()
WHOLES, REALS = ir.VectorType(WHOLE, LANES), ir.VectorType(REAL, LANES)
MAGIC = 1.5 * 2.0**52  # adding it leaves an integer in the low bits of a float
TIE = 1 + 1e-9  # gains closer than this are equal, and the first of them wins


def _accessor(name: str) -> Any:
    """``f(job, i)``: record i of the buffer, or a pointer to its number i."""
    dtype = BUFFERS[name]
    item = numba.from_dtype(dtype)
    result = item if dtype.names else types.CPointer(item)

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        table = builder.bitcast(args[0], ir.IntType(8).as_pointer().as_pointer())
        start = builder.load(builder.gep(table, [WHOLE(JOB.fields[name][1] // 8)]))  # type: ignore[index]
        address = builder.gep(start, [builder.mul(args[1], WHOLE(dtype.itemsize))])
        return builder.bitcast(address, context.get_value_type(result))

    return intrinsic(lambda _, job, index: (result(job, types.int64), codegen))


codes_at, heights_at, has_blanks_at = map(_accessor, ("codes", "heights", "has_blanks"))
lows_at, highs_at, targets_at, weights_at = map(_accessor, ("lows", "highs", "targets", "weights"))
bag_at, packed_at, order_at, spare_at = map(_accessor, ("bag", "packed", "order", "spare"))
histograms_at, gains_at, cuts_at = map(_accessor, ("histograms", "gains", "cuts"))
stack_at, batch_at, free_at, slot_at, span_at = map(_accessor, ("stack", "batch", "free", "slots", "spans"))
piece_at, n_pieces_at, node_at, masses_at = map(_accessor, ("pieces", "n_pieces", "nodes", "masses"))
means_at, cursors_at = map(_accessor, ("means", "cursors"))


@intrinsic
def add_rows(_: Any, histogram: Any, codes: Any, values: Any, rows: Any, n_rows: Any, width: Any) -> Any:
    """``histogram[codes[row, lane], lane] += values[i]`` for each ``row = rows[i]`` and each of `width` lanes."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        histogram, codes, values, rows, n_rows, width = args
        done = builder.append_basic_block()
        switch = builder.switch(width, done)
        for lanes in range(1, LANES + 1):
            case = builder.append_basic_block()
            switch.add_case(WHOLE(lanes), case)
            builder.position_at_end(case)
            with cgutils.for_range(builder, n_rows) as loop:
                row = builder.zext(builder.load(builder.gep(rows, [loop.index])), WHOLE)
                value = builder.load(builder.gep(values, [loop.index]))
                later = builder.zext(builder.load(builder.gep(rows, [builder.add(loop.index, WHOLE(AHEAD))])), WHOLE)
                _prefetch(builder, builder.gep(codes, [builder.mul(later, WHOLE(lanes))]))
                cells = builder.gep(codes, [builder.mul(row, WHOLE(lanes))])
                found = [builder.zext(builder.load(builder.gep(cells, [WHOLE(k)])), WHOLE) for k in range(lanes)]
                for lane, code in enumerate(found):
                    entry = builder.gep(builder.gep(histogram, [builder.mul(code, WHOLE(LANES))]), [WHOLE(lane)])
                    builder.store(builder.add(builder.load(entry), value), entry)
            builder.branch(done)
        builder.position_at_end(done)

    return types.void(histogram, codes, values, rows, types.int64, types.int64), codegen


@intrinsic
def scan_block(_: Any, sums: Any, weights: Any, height: Any, blanks: Any, whole: Any, real: Any, out: Any) -> Any:
    """Find the best cut of eight features at once, and write their scores and cuts to the two pointers in `out`.

    With G and W the sums to the left of a cut, its score is (G - slope W - offset)² / ((W + l2) (weight - W + l2)).
    A feature with no cut that leaves enough rows on both sides scores -1. `blanks` is 1 to count blanks as left.
    """

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sums, weights, height, blanks, whole, real, out = args
        bits, count_mask, weight_mask, fewest, most = (
            _spread(builder, x) for x in cgutils.unpack_tuple(builder, whole)
        )
        slope, offset, l2, weight, noise = (_spread(builder, x) for x in cgutils.unpack_tuple(builder, real))

        def line(plane: Any, code: Any) -> Any:
            return builder.load(builder.gep(builder.bitcast(plane, WHOLES.as_pointer()), [code]), align=8)

        def variable(value: Any) -> Any:
            return cgutils.alloca_once_value(builder, value)

        def advance(running: Any, plane: Any, code: Any) -> Any:
            total = builder.add(builder.load(running), line(plane, code))
            builder.store(total, running)
            return total

        keep = _spread(builder, builder.neg(blanks))
        left_sums, left_weights = (variable(builder.and_(line(plane, WHOLE(0)), keep)) for plane in (sums, weights))
        best, bar, cut = variable(REALS([-1.0] * LANES)), variable(REALS([-1.0] * LANES)), variable(WHOLES(None))
        with cgutils.for_range(builder, height, start=WHOLE(1)) as loop:
            packed = advance(left_sums, sums, loop.index)
            count = builder.and_(packed, count_mask)
            G = _to_real(builder, builder.ashr(packed, bits))
            W = _to_real(builder, builder.and_(advance(left_weights, weights, loop.index), weight_mask))
            excess = builder.fsub(builder.fsub(G, offset), builder.fmul(slope, W))
            balance = builder.fmul(builder.fadd(W, l2), builder.fadd(builder.fsub(weight, W), l2))
            score = builder.fdiv(builder.fmul(excess, excess), balance)
            allowed = builder.and_(builder.icmp_signed(">=", count, fewest), builder.icmp_signed("<=", count, most))
            better = builder.and_(allowed, builder.fcmp_ordered(">", score, builder.load(bar)))
            raised = builder.fadd(builder.fmul(score, REALS([TIE] * LANES)), noise)
            for kept, value in ((best, score), (bar, raised), (cut, _spread(builder, loop.index))):
                builder.store(builder.select(better, value, builder.load(kept)), kept)
        for kept, pointer in zip((best, cut), cgutils.unpack_tuple(builder, out), strict=True):
            value = builder.load(kept)
            builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=8)

    return types.void(sums, weights, types.int64, types.int64, whole, real, out), codegen


@intrinsic
def sift_rows(_: Any, at: Any, values: Any, threshold: Any, blanks_right: Any, node: Any, left: Any) -> Any:
    """Move those of a `CHUNK` of rows that are at `node` to `left` or the node after it. `at` holds a byte for each."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> None:
        at, values = (context.make_array(signature.args[i])(context, builder, args[i]).data for i in (0, 1))
        threshold, node, left = (_spread(builder, args[i], 64) for i in (2, 4, 5))
        right = builder.add(left, left.type([1] * 64))
        with builder.if_else(args[3]) as branches:
            for branch, compare in zip(branches, (builder.fcmp_unordered, builder.fcmp_ordered), strict=True):
                with branch:
                    for i in map(WHOLE, range(CHUNK // 64)):
                        value = builder.load(
                            builder.gep(builder.bitcast(values, threshold.type.as_pointer()), [i]), align=8
                        )
                        pointer = builder.gep(builder.bitcast(at, node.type.as_pointer()), [i])
                        now, child = (
                            builder.load(pointer, align=1),
                            builder.select(compare(">", value, threshold), right, left),
                        )
                        builder.store(
                            builder.select(builder.icmp_unsigned("==", now, node), child, now), pointer, align=1
                        )

    return types.void(at, values, types.float64, types.boolean, types.uint8, types.uint8), codegen


@intrinsic
def nearest(_: Any, value: Any) -> Any:
    """The nearest integer, for values below 2 ** 51."""

    def codegen(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(builder.bitcast(builder.fadd(args[0], REAL(MAGIC)), WHOLE), REAL(MAGIC).bitcast(WHOLE))

    return types.int64(types.float64), codegen


def _prefetch(builder: Any, address: Any) -> None:
    """Start to read from memory. A bad address does no harm."""
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(prefetch, [address, flag(0), flag(3), flag(1)])


def _spread(builder: Any, value: Any, lanes: int = LANES) -> Any:
    lane = ir.IntType(32)
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, lane(0))
    return builder.shuffle_vector(one, one, ir.VectorType(lane, lanes)(None))


def _to_real(builder: Any, wholes: Any) -> Any:
    """Exact below 2 ** 51. Few processors convert vectors of 64-bit integers directly."""
    magic = REALS([MAGIC] * LANES)
    return builder.fsub(builder.bitcast(builder.add(wholes, builder.bitcast(magic, WHOLES)), REALS), magic)
