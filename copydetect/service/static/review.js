// Keys, filters and dropped photos on every page; the viewer on the pair page.

const all = (selector) => [...document.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);

// Keys. A control names its own with aria-keyshortcuts, so a key can do nothing that a click can't.
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=range], [type=file])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const key = event.key.toLowerCase();
  const rows = all("[data-row]");
  if (rows.length && (key === "j" || key === "k")) {
    rows[Math.max(0, rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1))]?.focus();
    return;
  }
  const control = all("[aria-keyshortcuts]").find((each) => each.getAttribute("aria-keyshortcuts") === key);
  // A key held down must not decide one pair after another unseen.
  if (!control || event.repeat) return;
  event.preventDefault();
  if (control.matches("input, textarea")) control.focus();
  else control.click();
});

// A second press while the next page loads must not record a second review.
for (const form of all("form[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
  });
}
addEventListener("pageshow", (event) => event.persisted && location.reload());

for (const select of all(".filters select")) select.addEventListener("change", () => select.form.submit());

for (const time of all("time")) {
  time.title = time.textContent;
  time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
}

// A photo dropped or pasted on any page is checked.
const chooser = one("#photos");
const veil = one("#veil");
function check(files) {
  if (!files.length) return;
  chooser.files = files;
  veil.textContent = "Checking…";
  veil.hidden = false;
  chooser.form.submit();
}
const carriesFiles = (event) => event.dataTransfer.types.includes("Files");
chooser.addEventListener("change", () => check(chooser.files));
addEventListener("paste", (event) => event.target.matches("input, textarea") || check(event.clipboardData.files));
addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
addEventListener("dragleave", (event) => (veil.hidden ||= !event.relatedTarget));
addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  veil.hidden = false;
});
addEventListener("drop", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  veil.hidden = true;
  check(event.dataTransfer.files);
});

// The viewer. Its switches last from one pair to the next.
const viewer = one("#viewer");
if (viewer) {
  const switches = { aligned: false, marks: true, lines: false, ...JSON.parse(sessionStorage.viewer ?? "{}") };
  const [aligned, lines, matchers] = ["#aligned", "#lines", "#matchers"].map(one);

  // Aligning and matching take a moment, so each is fetched when it is first asked for.
  const load = async (part) => {
    const source = part.dataset.source;
    if (!source) return;
    delete part.dataset.source;
    const answer = await fetch(source, { redirect: "error" }).catch(() => null);
    if (answer?.ok) {
      part.innerHTML = await answer.text();
    } else {
      part.dataset.source = source;
      (part === lines ? matchers : part).textContent = "That couldn’t be loaded. Reload the page to try again.";
    }
  };

  // Each line's ends are shares of their photo's width and height.
  const placeLines = () => {
    const origin = lines.getBoundingClientRect();
    const [a, b] = all("#sides .frame").map((frame) => frame.getBoundingClientRect());
    for (const line of all("#lines line")) {
      const [ax, ay, bx, by] = JSON.parse(line.dataset.ends);
      line.setAttribute("x1", a.x - origin.x + ax * a.width);
      line.setAttribute("y1", a.y - origin.y + ay * a.height);
      line.setAttribute("x2", b.x - origin.x + bx * b.width);
      line.setAttribute("y2", b.y - origin.y + by * b.height);
    }
  };

  const show = async () => {
    const on = {};
    for (const button of all("[data-switch]")) {
      on[button.dataset.switch] = switches[button.dataset.switch] && !button.disabled;
      button.ariaPressed = on[button.dataset.switch];
    }
    one("#side-by-side").ariaPressed = !on.aligned;
    one("#sides").hidden = on.aligned;
    aligned.hidden = !on.aligned;
    lines.hidden = matchers.hidden = !on.lines || on.aligned;
    viewer.classList.toggle("unmarked", !on.marks);
    sessionStorage.viewer = JSON.stringify(switches);
    if (on.aligned) {
      await load(aligned);
      // Not while a note is being typed, or its next letter would be taken for a decision.
      if (!document.activeElement.matches("textarea")) one("#slider")?.focus({ preventScroll: true });
    } else if (on.lines) {
      await load(lines);
      const legend = one("#lines template");
      if (legend) matchers.replaceChildren(legend.content.cloneNode(true));
      placeLines();
    }
  };

  for (const button of all("[data-switch]")) {
    button.addEventListener("click", () => {
      const name = button.dataset.switch;
      switches[name] = !switches[name];
      if (name === "lines" && switches.lines) switches.aligned = false;
      show();
    });
  }
  one("#side-by-side").addEventListener("click", () => {
    switches.aligned = false;
    show();
  });
  aligned.addEventListener("input", ({ target }) => aligned.style.setProperty("--cut", `${target.value}%`));
  addEventListener("resize", placeLines);
  show();
}
