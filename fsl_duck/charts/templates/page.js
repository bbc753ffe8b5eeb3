const SHRINK = 0.82; // As in page.css.
const HALF_PAGE = 484;

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

async function draw(figure) {
  const holder = figure.querySelector(".chart");
  const script = figure.querySelector("script");
  const spec = { ...JSON.parse(script.textContent), datasets: await unpack(script.dataset.rows) };
  const options = { renderer: "svg", actions: false, bind: figure.querySelector(".controls") };
  const room = document.querySelector("main").clientWidth;
  let drawn, width;
  // Put fewer panels in a row until they fit the screen.
  do {
    if (drawn) spec.columns = Math.max(1, Math.floor((spec.columns * room) / (width * SHRINK)));
    drawn?.finalize();
    drawn = await vegaEmbed(holder, spec, options);
    const marks = holder.querySelector("svg, canvas");
    width = marks.tagName === "CANVAS" ? marks.width / devicePixelRatio : marks.getAttribute("width");
  } while (width * SHRINK > room && spec.columns > 1);
  figure.style.setProperty("--width", `${width}px`);
  figure.classList.toggle("wide", width * 0.9 > HALF_PAGE);
  if (holder.scrollWidth > holder.clientWidth) holder.tabIndex = 0;
  for (const button of figure.querySelectorAll(".save button")) {
    button.onclick = async () => {
      const link = document.createElement("a");
      link.href = await drawn.view.toImageURL(button.value, button.value === "png" ? 2 : 1);
      link.download = `${figure.dataset.name}.${button.value}`;
      link.click();
    };
  }
  const list = figure.querySelector(".live tbody");
  if (list) {
    drawn.view.addDataListener("remaining_marks", (_, marks) => mirror(marks, list));
    mirror(drawn.view.data("remaining_marks"), list);
  }
}

// Write the explorer's rows as text, which can be copied and read aloud.
function mirror(marks, list) {
  list.replaceChildren();
  for (const row of marks.map((mark) => mark.datum).sort((a, b) => a.place - b.place)) {
    const line = list.insertRow();
    const features = row.features + (row.is_sure ? "" : " (may be beaten)");
    for (const text of [row.score, row.loss, row.size, features]) {
      const className = text === features ? "prose" : "number";
      Object.assign(line.insertCell(), { textContent: text, className });
    }
  }
}

// Charts push the page down as they are drawn, so the reader's place is kept as a block and an
// offset, not in pixels from the top: while drawing, and in the history for a reload.
const blocks = [...document.querySelectorAll("h1, section, .blocks > *")];
const topOf = (place) => blocks[place.index].getBoundingClientRect().top;

function currentPlace() {
  const tops = blocks.map((block) => block.getBoundingClientRect().top);
  const index = Math.max(0, tops.findLastIndex((top) => top <= 1));
  return { index, top: tops[index], hash: location.hash };
}

function linkedPlace() {
  const index = blocks.indexOf(document.querySelector(":target") ?? document.getElementById(location.hash.slice(1)));
  return index < 0 ? null : { index, top: 0, hash: location.hash };
}

async function drawAll() {
  const waiting = new Set(document.querySelectorAll("figure"));
  const away = (figure) => Math.abs(figure.getBoundingClientRect().top);
  let place = history.state?.hash === location.hash ? history.state : linkedPlace();
  let rested;
  const restore = () => {
    if (!blocks[place?.index]) return;
    scrollBy(0, topOf(place) - place.top);
    rested = scrollY;
  };
  addEventListener("hashchange", () => {
    place = history.state ?? linkedPlace();
    restore();
  });
  restore();
  while (waiting.size) {
    if (blocks.length && scrollY !== rested) place = currentPlace();
    const nearest = [...waiting].reduce((a, b) => (away(b) < away(a) ? b : a));
    waiting.delete(nearest);
    await draw(nearest).catch(console.error);
    restore();
    // Let the browser paint, and the reader scroll, between charts.
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.dataset.drawn = "all";
}

history.scrollRestoration = "manual";
let saving;
addEventListener("scroll", () => {
  clearTimeout(saving);
  saving = setTimeout(() => history.replaceState(currentPlace(), ""), 100);
});
drawAll();
