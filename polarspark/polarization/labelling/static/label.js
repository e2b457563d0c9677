const element = (id) => document.getElementById(id);
let rater = null;
let card = null;
let waiting = false;

// The next card appears only after the server has the vote on disk.
async function send(path, fields = {}) {
  if (waiting) return;
  waiting = true;
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ rater, ...fields }),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    show(answer);
  } catch (error) {
    element("problem").textContent = `Not saved. Is the label job running? (${error.message})`;
  } finally {
    waiting = false;
  }
}

function show(answer) {
  card = answer.card;
  element("problem").textContent = "";
  element("sign-in").hidden = true;
  element("labelling").hidden = false;
  element("histogram").hidden = !card;
  element("finished").hidden = Boolean(card);
  element("progress").textContent = `${answer.done} labelled, ${answer.left} to go`;
  if (card) draw(card.histogram, answer.bins);
}

function draw(counts, bins) {
  const tallest = Math.max(...counts);
  const bars = counts.map((count, index) => {
    const bar = document.createElement("div");
    bar.style.height = `${(100 * count) / tallest}%`;
    bar.appendChild(document.createElement("span")).textContent = bins[index];
    return bar;
  });
  const description = counts.map((count, index) => `${count} at ${bins[index]}`).join(", ");
  element("histogram").replaceChildren(...bars);
  element("histogram").setAttribute("aria-label", `Ratings: ${description}`);
}

function press(key) {
  if (key === "u") send("/undo");
  if (card && (key === "y" || key === "n")) send("/vote", { key: card.key, label: key === "y" });
}

element("rater").value = localStorage.getItem("rater") ?? "";
element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  rater = element("rater").value;
  localStorage.setItem("rater", rater);
  send("/next");
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => press(button.dataset.key));
}
document.addEventListener("keydown", (event) => {
  const shortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!element("labelling").hidden && !event.repeat && !shortcut) press(event.key.toLowerCase());
});
