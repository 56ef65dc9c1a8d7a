"""A scene as JSON and binary buffers, for the browser's painter."""

from dataclasses import fields, is_dataclass
from typing import TypeAlias

import numpy as np

from boostlab.drawing.scene import COLOURS, Array, Scene, Staged

Json: TypeAlias = "str | float | list[Json] | dict[str, Json] | None"

_EXACT_WIDTH = 64  # narrower frames are sent whole
_BLANK, _TOP = -32768, 32767


class Encoded:
    """A scene with each array replaced by its position among the buffers. An array used twice is sent once.

    Wide frames take 16 bits a value, and those before stage `since` are left out: the browser has them already.
    One message can continue another only if their `pieces` agree.
    """

    def __init__(self, scene: Scene, since: int = 0) -> None:
        self.since = since
        self.buffers: list[bytes] = []
        self.pieces: list[tuple[int, int]] = []  # the position and width of each array that can be sent in pieces
        self._seen: dict[int, Json] = {}
        self.layout = {each.name: self._plain(getattr(scene, each.name)) for each in fields(scene)}
        self.layout["colours"] = self._plain(COLOURS)

    def _plain(self, value: object) -> Json:
        if isinstance(value, str | int | float | None):
            return value
        if isinstance(value, list | tuple):
            return [self._plain(each) for each in value]
        if isinstance(value, dict):
            return {key: self._plain(each) for key, each in value.items()}
        if isinstance(value, np.ndarray):
            return self._stored(value, exact=True)
        if isinstance(value, Staged):
            frames = self._stored(value.frames, value.exact)
            return {"frames": frames, "offset": self._plain(value.offset), "sign": value.sign}
        assert is_dataclass(value), value
        parts = {each.name: self._plain(getattr(value, each.name)) for each in fields(value)}
        return {"type": type(value).__name__, **parts}

    def _stored(self, values: Array, exact: bool) -> Json:
        if id(values) not in self._seen:
            self._seen[id(values)] = self._store(values, exact)
        return self._seen[id(values)]

    def _store(self, values: Array, exact: bool) -> Json:
        position, width = len(self.buffers), values.shape[-1]
        if values.dtype == np.uint8:
            kind = "u1"
        elif exact or width <= _EXACT_WIDTH:
            kind = "f4" if not exact and _fits_float32(values) else "f8"
        else:
            self.pieces.append((position, width))
            self.buffers += _rounded(values[self.since :])
            return {"buffer": position, "width": width, "kind": "i2", "since": min(self.since, len(values))}
        self.buffers.append(values.astype(f"<{kind}").tobytes())
        return {"buffer": position, "width": width, "kind": kind}


def _fits_float32(values: Array) -> bool:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return bool(((sizes > 1e-30) & (sizes < 1e30)).all())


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
