"""A scene as JSON and binary buffers, for the browser's painter."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from boostlab.charts.scene import COLOURS, Array, Scene, Staged

_EXACT_WIDTH = 64  # narrower frames are sent whole
_BLANK, _TOP = -32768, 32767


def encode(scene: Scene, since: int = 0) -> tuple[dict[str, Any], list[bytes]]:
    """The scene with each array replaced by its position among the buffers. An array used twice is sent once.

    Wide frames take 16 bits a value, and those before stage `since` are left out: the browser has them already.
    """
    buffers: list[bytes] = []
    seen: dict[int, dict[str, Any]] = {}

    def stored(values: Array, by_stage: bool) -> dict[str, Any]:
        if id(values) not in seen:
            entry = seen[id(values)] = {"buffer": len(buffers), "width": values.shape[-1]}
            if by_stage and values.shape[-1] > _EXACT_WIDTH:
                entry["since"] = min(since, len(values))
                buffers.extend(_rounded(values[since:]))
            else:
                buffers.append(values.astype("<f8").tobytes())
        return seen[id(values)]

    def plain(value: Any) -> Any:
        if isinstance(value, Staged):
            return {"frames": stored(value.frames, True), "offset": plain(value.offset), "sign": value.sign}
        if isinstance(value, np.ndarray):
            return stored(value, False)
        if is_dataclass(value):
            return {"type": type(value).__name__} | {
                each.name: plain(getattr(value, each.name)) for each in fields(value)
            }
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        return [plain(each) for each in value] if isinstance(value, list | tuple) else value

    return plain(scene) | {"colours": COLOURS}, buffers


def _rounded(frames: Array) -> tuple[bytes, bytes]:
    """Codes, and each frame's scale and step: a value is ``scale * sinh(code * step)``.

    That keeps about four digits of every value, even beside one a million times larger.
    """
    known = np.isfinite(frames)
    sizes = np.where(known, np.abs(frames), 0)
    largest = np.maximum(sizes.max(axis=1, initial=0), 1e-300)
    typical = np.median(sizes[:, :: max(1, frames.shape[1] // 32)], axis=1) if len(frames) else largest
    scale = np.maximum(typical, 1e-12 * largest)
    step = np.arcsinh(largest / scale) / _TOP
    squeezed = np.arcsinh((frames / scale[:, None]).astype(np.float32)) / step[:, None].astype(np.float32)
    codes = np.where(known, np.clip(np.rint(squeezed), -_TOP, _TOP), _BLANK)
    return codes.astype("<i2").tobytes(), np.column_stack([scale, step]).astype("<f8").tobytes()


def shape_of(layout: Any) -> list[tuple[int, int]]:
    """The place and width of each array that is sent in pieces. One message can continue another only if they agree."""
    if isinstance(layout, dict) and "since" in layout:
        return [(layout["buffer"], layout["width"])]
    parts = layout.values() if isinstance(layout, dict) else layout if isinstance(layout, list) else ()
    return [each for part in parts for each in shape_of(part)]
