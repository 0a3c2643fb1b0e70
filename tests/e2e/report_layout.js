// Appended to a copy of a report. Replaces the page with what a reader would find wrong in it.

function luminance(colour) {
  const [red, green, blue] = colour.match(/[\d.]+/g).map((channel) => {
    const share = channel / 255;
    return share <= 0.04045 ? share / 12.92 : ((share + 0.055) / 1.055) ** 2.4;
  });
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

const background = luminance(getComputedStyle(document.body).backgroundColor);

function contrast(colour) {
  const ink = luminance(colour);
  return (Math.max(ink, background) + 0.05) / (Math.min(ink, background) + 0.05);
}

function overlap(a, b) {
  const slack = 2;  // a text's box is larger than its ink
  return Math.min(a.right, b.right) - Math.max(a.left, b.left) > slack &&
         Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > slack;
}

const faults = new Set();
const openHeight = document.documentElement.scrollHeight;
for (const details of document.querySelectorAll("details")) details.open = true;
if (document.documentElement.scrollWidth > innerWidth) faults.add("the page scrolls sideways");

const charts = document.querySelectorAll("figure svg");
for (const chart of charts) {
  const frame = chart.parentElement.getBoundingClientRect();
  const boxes = [];
  for (const text of chart.querySelectorAll("text")) {
    const box = text.getBoundingClientRect();
    const name = `"${text.textContent}" in ${chart.ariaLabel}`;
    if (box.left < frame.left || box.right > frame.right) faults.add(`${name} is cut off`);
    if (box.height < 9) faults.add(`${name} is too small`);
    if (contrast(getComputedStyle(text).fill) < 4.5) faults.add(`${name} is too faint`);
    if (boxes.some((other) => overlap(box, other))) faults.add(`${name} overlaps other text`);
    boxes.push(box);
  }
}

document.body.textContent = JSON.stringify(
    {faults: [...faults].slice(0, 10), charts: charts.length, dark: background < 0.5, openHeight});
