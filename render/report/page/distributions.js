// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The bar charts of send latency and size.

// `buckets` are [value, count]. There are `bars` bars to each power of `base`, and each is as high
// as the square root of its count, so that a thin tail still shows.
function drawDistribution(section, buckets, base, bars, format) {
  section.hidden = !buckets.length;
  if (!buckets.length) return;
  const place = value => value ? Math.floor(Math.log(value) / Math.log(base) * bars + 1e-9) : -1;
  const bound = index => index < 0 ? 0 : Math.round(base ** (index / bars));
  const first = Math.max((Math.floor(place(buckets[0][0]) / bars) - (bars === 1)) * bars, -1);
  const counts = new Array(Math.max(place(buckets.at(-1)[0]) + 2 - first, 2 * bars + 2, 8)).fill(0);
  for (const [value, count] of buckets) counts[place(value) - first] += count;
  const total = sum(counts), peak = largest(counts);
  const step = 550 / counts.length, every = bars * Math.ceil(counts.length / bars / 8);
  section.append(svg("svg", { viewBox: "0 0 600 130" }, counts.flatMap((count, i) => {
    const height = count && Math.max(2, 105 * Math.sqrt(count / peak)), x = 25 + i * step;
    const tip = () => [`${format(bound(first + i))} to under ${format(bound(first + i + 1))}`,
      `${plural(count, "send")}, ${+(100 * count / total).toPrecision(3)}%`];
    return [svg("rect", { class: "column info", x, y: 110 - height, width: step * 0.88, height, ...withTip(tip) }),
      (first + i) % every === 0 && svg("text",
        { class: "faint", x: x + (bars === 1) * step * 0.44, y: 126, "text-anchor": "middle" }, format(bound(first + i)))];
  }), svg("path", { d: "M25 110.5H575", stroke: "var(--line)" })));
}
