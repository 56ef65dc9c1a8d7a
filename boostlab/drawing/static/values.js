// Reading the arrays that wire.py writes, and writing numbers.

const BLANK = -32768;
const ARRAYS = { u1: Uint8Array, i2: Int16Array, f4: Float32Array, f8: Float64Array };

function typed(Type, view) {
  // A copy, because a buffer that came in a message need not be aligned.
  return new Type(view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength));
}

class Store {
  // `earlier` is the store of the same fit's previous message, which holds the frames that this one leaves out.
  constructor(buffers, earlier) {
    this.buffers = buffers;
    this.earlier = earlier ? earlier.arrays : new Map();
    this.arrays = new Map();
    this.decoded = new Map();
  }

  frames(ref) {
    if (!this.arrays.has(ref.buffer)) {
      const rounded = "since" in ref;
      const all = typed(ARRAYS[ref.kind], this.buffers[ref.buffer]);
      const scales = rounded && typed(Float64Array, this.buffers[ref.buffer + 1]);
      const frames = ref.since ? this.earlier.get(ref.buffer).slice(0, ref.since) : [];
      for (let i = 0; i * ref.width < all.length; i++) {
        const values = all.subarray(i * ref.width, (i + 1) * ref.width);
        frames.push(rounded ? { codes: values, scale: scales[2 * i], step: scales[2 * i + 1] } : { values });
      }
      this.arrays.set(ref.buffer, frames.length ? frames : [{ values: all }]);
    }
    return this.arrays.get(ref.buffer);
  }

  // Reads every array now, so that the next message can build on all of them.
  load(node) {
    if (node && typeof node === "object") {
      if (typeof node.buffer === "number") this.frames(node);
      else Object.values(node).forEach((each) => this.load(each));
    }
    return this;
  }

  frame(channel, stage) {
    const frames = this.frames(channel.frames ?? channel);
    return frames[Math.min(stage, frames.length - 1)];
  }

  at(channel, stage) {
    const frame = this.frame(channel, stage);
    let values = frame.values;
    if (!values) {
      const key = channel.frames.buffer;
      if (this.decoded.get(key)?.frame !== frame) {
        const decoded = new Float64Array(frame.codes.length);
        for (let i = 0; i < decoded.length; i++) decoded[i] = decode(frame, i);
        this.decoded.set(key, { frame, decoded });
      }
      values = this.decoded.get(key).decoded;
    }
    if (!channel.offset) return values;
    const offset = this.at(channel.offset, 0);
    return values.map((value, i) => offset[i] + channel.sign * value);
  }

  one(channel, stage, i) {
    const frame = this.frame(channel, stage);
    const value = frame.values ? frame.values[i] : decode(frame, i);
    return channel.offset ? this.at(channel.offset, 0)[i] + channel.sign * value : value;
  }
}

function decode(frame, i) {
  return frame.codes[i] === BLANK ? NaN : frame.scale * Math.sinh(frame.codes[i] * frame.step);
}

// Text may be a list, with an entry for each stage.
function atStage(list, stage) {
  return Array.isArray(list) ? list[Math.min(stage, list.length - 1)] : list;
}

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

function formatNumber(value, digits = 4) {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  let text = size >= 10 ** digits && size < 1e7 ? GROUPED.format(value) : value ? value.toPrecision(digits) : "0";
  if (value > 0.99 && value < 1) text = value.toFixed(Math.min(12, 2 - Math.floor(Math.log10(1 - value))));
  if (size && size < 1e-4) text = value.toExponential(digits - 1);
  return text.replaceAll("-", "−");
}

function niceTicks(axis, low, high, wanted) {
  if (axis.ticks) return axis.ticks;
  const ticks = [];
  if (axis.log) {
    const decades = Math.log10(high / low);
    const stride = Math.ceil(decades / wanted);
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power += stride) {
      for (const lead of decades < wanted / 1.5 ? [1, 3] : [1]) {
        const value = Number(`${lead}e${power}`);
        if (value >= low && value <= high) ticks.push([value, tickText(value, 10 ** power)]);
      }
    }
    return ticks;
  }
  const rough = Math.max((high - low) / wanted, axis.whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((lead) => lead * power >= rough * 0.8);
  for (let k = 0, first = Math.ceil(low / step); k < 30 && (first + k) * step <= high; k++) {
    ticks.push([(first + k) * step, tickText((first + k) * step, step)]);
  }
  return ticks.length < 2 && wanted < 10 ? niceTicks(axis, low, high, 1.5 * wanted) : ticks; // one tick gives no scale
}

function tickText(value, step) {
  if (!value) return "0";
  const digits = Math.min(15, Math.max(1, Math.floor(Math.log10(Math.abs(value))) - Math.floor(Math.log10(step)) + 1));
  const tidy = Number(value.toPrecision(digits));
  const plain = Math.abs(tidy) >= 1e-3 && (Math.abs(tidy) < 1e6 || digits > 4);
  return (plain ? String(tidy) : tidy.toExponential().replace("e+", "e")).replaceAll("-", "−");
}

// Text always goes in through textContent, so that no name or value can become markup.
function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}
