"""Pointers into a job's buffers, and the inner loops that numba does not vectorise or unroll by itself.

All of it is generic LLVM, which lowers the vectors to whatever the processor has.
"""

from collections.abc import Callable
from typing import TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic
from numba.types import Type

from boostlab.learners.histogram.compiler import FEATURES
from boostlab.learners.histogram.layout import AHEAD, BUFFERS, CHUNK, LANES, Job

Values: TypeAlias = tuple[ir.Value, ...]
Definition: TypeAlias = tuple[Signature, Callable[[BaseContext, ir.IRBuilder, Signature, Values], ir.Value | None]]

WHOLE, REAL = ir.IntType(64), ir.DoubleType()
WHOLES, REALS = ir.VectorType(WHOLE, LANES), ir.VectorType(REAL, LANES)
NO_SCORE = REALS([-1.0] * LANES)
MAGIC = 1.5 * 2.0**52  # adding it leaves an integer in the low bits of a float
TIE = 1 + 1e-9  # gains closer than this are equal, and the first of them wins


def _address(name: str, result: Type) -> Callable[[Context, Type, Type], Definition]:
    field = list(BUFFERS).index(name)  # a job starts with the addresses of its buffers

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        table = builder.bitcast(args[0], ir.IntType(8).as_pointer().as_pointer())
        start = builder.load(builder.gep(table, [WHOLE(field)]))
        address = builder.gep(start, [builder.mul(args[1], WHOLE(BUFFERS[name].itemsize))])
        return builder.bitcast(address, context.get_value_type(result))

    return lambda _, job, index: (result(job, types.int64), codegen)


def _numbers(name: str) -> Callable[[Job, int], np.ndarray]:
    """``f(job, i)``: a pointer to number i of the buffer."""
    return intrinsic(_address(name, types.CPointer(numba.from_dtype(BUFFERS[name]))))


def _records(name: str) -> Callable[[Job, int], np.record]:
    """``f(job, i)``: record i of the buffer."""
    return intrinsic(_address(name, numba.from_dtype(BUFFERS[name])))


codes_at, code_starts_at, line_starts_at = map(_numbers, ("codes", "code_starts", "line_starts"))
edge_starts_at, lows_at, highs_at = map(_numbers, ("edge_starts", "lows", "highs"))
has_blanks_at, signs_at, values_at, weights_at = map(_numbers, ("has_blanks", "signs", "values", "weights"))
row_starts_at, row_entries_at, row_positions_at = map(_numbers, ("row_starts", "row_entries", "row_positions"))
column_starts_at, column_rows_at, column_codes_at = map(_numbers, ("column_starts", "column_rows", "column_codes"))
bag_at, packed_at, order_at, spare_at, unpacked_at = map(_numbers, ("bag", "packed", "order", "spare", "unpacked"))
histograms_at, gains_at, cuts_at, zero_codes_at = map(_numbers, ("histograms", "gains", "cuts", "zero_codes"))
stack_at, batch_at, free_at, n_pieces_at = map(_numbers, ("stack", "batch", "free", "n_pieces"))
masses_at, means_at, cursors_at = map(_numbers, ("masses", "means", "cursors"))
centres_at, grouped_at, pivots_at, signals_at = map(_numbers, ("centres", "grouped", "pivots", "signals"))
slot_at, span_at, piece_at, node_at = map(_records, ("slots", "spans", "pieces", "nodes"))


@intrinsic
def add_rows(
    _: Context, histogram: Type, codes: Type, values: Type, rows: Type, n_rows: Type, width: Type
) -> Definition:
    """``histogram[codes[row, lane], lane] += values[i]`` for each ``row = rows[i]`` and each of `width` lanes."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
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
def scan_block(
    _: Context,
    sums: Type,
    weights: Type,
    signs: Type,
    height: Type,
    blanks: Type,
    plain: Type,
    whole: Type,
    real: Type,
    out: Type,
) -> Definition:
    """Find the best cut of eight features at once, and write their scores and cuts to the two pointers in `out`.

    With G and W the sums to the left of a cut, its score is (G - slope W - offset)² / ((W + l2) (weight - W + l2)).
    A feature scores -1 if no cut leaves enough rows on both sides, and the higher mean on the side that its sign asks
    for. `blanks` is 1 to count blanks as left. If `plain`, there are no weights, penalty or signs to allow for.
    """

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        sums, weights, signs, height, blanks, plain, whole, real, out = args
        bits, count_mask, weight_mask, fewest, most = (
            _spread(builder, x) for x in cgutils.unpack_tuple(builder, whole)
        )
        slope, offset, l2, weight, noise = (_spread(builder, x) for x in cgutils.unpack_tuple(builder, real))

        def line(plane: ir.Value, code: ir.Value) -> ir.Value:
            return builder.load(builder.gep(builder.bitcast(plane, WHOLES.as_pointer()), [code]), align=8)

        def variable(value: ir.Value) -> ir.Value:
            return cgutils.alloca_once_value(builder, value)

        def advance(running: ir.Value, plane: ir.Value, code: ir.Value) -> ir.Value:
            total = builder.add(builder.load(running), line(plane, code))
            builder.store(total, running)
            return total

        sign = builder.load(builder.bitcast(signs, REALS.as_pointer()), align=8)
        keep = _spread(builder, builder.neg(blanks))
        left_sums, left_weights = (variable(builder.and_(line(plane, WHOLE(0)), keep)) for plane in (sums, weights))
        best, bar, cut = variable(NO_SCORE), variable(NO_SCORE), variable(WHOLES(None))

        def try_cut(code: ir.Value, is_plain: bool) -> None:
            packed = advance(left_sums, sums, code)
            count = builder.and_(packed, count_mask)
            G = _to_real(builder, builder.ashr(packed, bits))
            W = _to_real(
                builder, count if is_plain else builder.and_(advance(left_weights, weights, code), weight_mask)
            )
            sides = W, builder.fsub(weight, W)
            if not is_plain:
                G, sides = builder.fsub(G, offset), (builder.fadd(sides[0], l2), builder.fadd(sides[1], l2))
            excess = builder.fsub(G, builder.fmul(slope, W))
            score = builder.fdiv(builder.fmul(excess, excess), builder.fmul(*sides))
            allowed = builder.and_(builder.icmp_signed(">=", count, fewest), builder.icmp_signed("<=", count, most))
            if not is_plain:
                allowed = builder.and_(allowed, builder.fcmp_ordered("<=", builder.fmul(sign, excess), REALS(None)))
            better = builder.and_(allowed, builder.fcmp_ordered(">", score, builder.load(bar)))
            # Every allowed cut raises the bar, so that no step has to wait for the last one's verdict.
            raised = builder.fadd(builder.fmul(score, REALS([TIE] * LANES)), noise)
            builder.store(_larger(builder, builder.select(allowed, raised, NO_SCORE), builder.load(bar)), bar)
            for kept, value in ((best, score), (cut, _spread(builder, code))):
                builder.store(builder.select(better, value, builder.load(kept)), kept)

        with builder.if_else(plain) as branches:
            for branch, is_plain in zip(branches, (True, False), strict=True):
                with branch, cgutils.for_range(builder, height, start=WHOLE(1)) as loop:
                    try_cut(loop.index, is_plain)
        for kept, pointer in zip((best, cut), cgutils.unpack_tuple(builder, out), strict=True):
            value = builder.load(kept)
            builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=8)

    return types.void(sums, weights, signs, types.int64, types.int64, types.boolean, whole, real, out), codegen


@intrinsic
def sift_rows(
    _: Context, at: Type, values: Type, threshold: Type, blanks_right: Type, node: Type, left: Type
) -> Definition:
    """Move those of a `CHUNK` of rows that are at `node` to `left` or the node after it. `at` holds a byte for each."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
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
def nearest(_: Context, value: Type) -> Definition:
    """The nearest integer, for values below 2 ** 51."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.sub(builder.bitcast(builder.fadd(args[0], REAL(MAGIC)), WHOLE), REAL(MAGIC).bitcast(WHOLE))

    return types.int64(types.float64), codegen


@intrinsic
def call(_: Context, address: Type, job: Type, worker: Type) -> Definition:
    """Call the task at this address."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        kind = ir.FunctionType(ir.VoidType(), [args[1].type, WHOLE])
        builder.call(builder.inttoptr(args[0], kind.as_pointer()), args[1:])

    return types.void(types.int64, job, types.int64), codegen


@intrinsic
def read_atomically(_: Context, pointer: Type) -> Definition:
    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.load_atomic(args[0], "seq_cst", 8)

    return types.int64(pointer), codegen


@intrinsic
def add_atomically(_: Context, pointer: Type, amount: Type) -> Definition:
    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> None:
        builder.atomic_rmw("add", *args, "seq_cst")

    return types.void(pointer, types.int64), codegen


@intrinsic
def replace_atomically(_: Context, pointer: Type, old: Type, new: Type) -> Definition:
    """Write `new` if `old` is still there, and return whether it was."""

    def codegen(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: Values) -> ir.Value:
        return builder.extract_value(builder.cmpxchg(*args, "seq_cst"), 1)

    return types.boolean(pointer, types.int64, types.int64), codegen


def _prefetch(builder: ir.IRBuilder, address: ir.Value) -> None:
    """Start to read from memory. A bad address does no harm."""
    flag = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
    prefetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
    builder.call(prefetch, [address, flag(0), flag(3), flag(1)])


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _spread(builder: ir.IRBuilder, value: ir.Value, lanes: int = LANES) -> ir.Value:
    lane = ir.IntType(32)
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, lane(0))
    return builder.shuffle_vector(one, one, ir.VectorType(lane, lanes)(None))


def _to_real(builder: ir.IRBuilder, wholes: ir.Value) -> ir.Value:
    """Exact below 2 ** 51. Not every processor converts vectors of 64-bit integers directly."""
    if "+avx512dq" in FEATURES:
        return builder.sitofp(wholes, REALS)
    magic = REALS([MAGIC] * LANES)
    return builder.fsub(builder.bitcast(builder.add(wholes, builder.bitcast(magic, WHOLES)), REALS), magic)
