// The viewer on the pair page. Its switches last from one pair to the next.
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
