// A vote is confirmed for this long before the next histogram appears. No press counts meanwhile,
// so the second half of a double click or tap cannot reach a histogram that nobody has seen.
const CONFIRM_MS = 500;
const SLOW_MS = 1000;
const GIVE_UP_MS = 15000;

const element = (id) => document.getElementById(id);
let rater = null;
let shown = null;
let isBusy = false;

// The next card appears only after the server has the vote on disk.
async function send(path, fields = {}, confirmation = "") {
  if (isBusy) return;
  isBusy = true;
  element("problem").textContent = "";
  const slow = setTimeout(() => say("Waiting for the server…"), SLOW_MS);
  try {
    const answer = await post(path, fields).finally(() => clearTimeout(slow));
    say(confirmation);
    if (confirmation) {
      element("histogram").classList.add("leaving");
      await new Promise((resolve) => setTimeout(resolve, CONFIRM_MS));
    }
    show(answer);
  } catch (error) {
    say("");
    element("problem").textContent = explain(error);
  } finally {
    isBusy = false;
  }
}

async function post(path, fields) {
  const response = await fetch(path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ rater, ...fields }),
    signal: AbortSignal.timeout(GIVE_UP_MS),
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function explain(error) {
  if (error.name === "TimeoutError") {
    return "The server did not answer, so this may not be saved. Press again: it counts only once.";
  }
  return `Not saved. ${error instanceof TypeError ? "Is the label job running?" : error.message}`;
}

function say(text) {
  element("status").textContent = text;
}

function showSignIn(isShown) {
  element("sign-in").hidden = !isShown;
  element("labelling").hidden = element("about").hidden = isShown;
}

function show(answer) {
  shown = answer;
  showSignIn(false);
  element("name").textContent = rater;
  element("histogram").classList.remove("leaving");
  element("histogram").hidden = !answer.card;
  element("finished").hidden = Boolean(answer.card);
  element("progress").textContent = `${answer.done} labelled, ${answer.left} to go`;
  for (const button of document.querySelectorAll("[data-key]")) {
    button.disabled = (button.dataset.key === "u" ? answer.latest : answer.card) === null;
  }
  if (answer.card) draw(answer.card.histogram, answer.bins);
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
  if (key === "u" && shown.latest !== null) {
    send("undo", { key: shown.latest }, "Your last vote was taken back.");
  } else if (shown.card && (key === "y" || key === "n")) {
    const verdict = key === "y" ? "polarized" : "not polarized";
    const confirmation = `✓ Vote ${shown.done + 1} saved: ${verdict}.`;
    send("vote", { key: shown.card.key, label: key === "y" }, confirmation);
  }
}

element("rater").value = localStorage.getItem("rater") ?? "";
element("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  if (isBusy) return;
  rater = element("rater").value.trim();
  localStorage.setItem("rater", rater);
  send("next");
});
element("rename").addEventListener("click", () => {
  if (isBusy) return;
  say("");
  showSignIn(true);
  element("rater").select();
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => press(button.dataset.key));
}
document.addEventListener("keydown", (event) => {
  const shortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (!element("labelling").hidden && !event.repeat && !shortcut) press(event.key.toLowerCase());
});
