// Keys. A control names its own with aria-keyshortcuts, so a key can do nothing that a click can't.
//
// Letters that follow each other are someone typing, and go to the note or the search. So a key that decides, or leaves
// the page, acts only after a pause, and not before the page has been in view for a moment.
const PAUSE = 400;
const FIRST_LOOK = 1000;
const shownAt = performance.now();
const keys = { typed: "", at: -Infinity, waiting: 0 };

function stopWaiting() {
  clearTimeout(keys.waiting);
  keys.waiting = 0;
  one(".pressed")?.classList.remove("pressed");
}

function startTyping(text) {
  stopWaiting();
  const field = one("[data-typing]");
  if (!field) return;
  field.focus();
  field.value = field.type === "search" ? text : `${field.value} ${text}`.trimStart();
  field.dispatchEvent(new Event("input"));
}

function pressSoon(control) {
  control.classList.add("pressed");
  const press = () => {
    stopWaiting();
    control.click();
  };
  keys.waiting = setTimeout(press, Math.max(PAUSE, shownAt + FIRST_LOOK - performance.now()));
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches("textarea, select, input:not([type=range], [type=file], [type=checkbox])")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Escape") stopWaiting();
  if (event.key.length > 1) return;
  const key = event.key.toLowerCase();
  const rows = all("[data-row]");
  if (rows.length && !keys.waiting && (key === "j" || key === "k")) {
    rows[Math.max(0, rows.indexOf(document.activeElement) + (key === "j" ? 1 : -1))]?.focus();
    return;
  }
  const following = keys.waiting || performance.now() - keys.at < PAUSE;
  if (key === " " && !following) return;
  event.preventDefault();
  // A key that is held down or pressed twice counts once.
  if (event.repeat || (keys.waiting && keys.typed === event.key)) return;
  Object.assign(keys, { typed: (following ? keys.typed : "") + event.key, at: performance.now() });

  const control = all("[aria-keyshortcuts]").findLast((each) => each.getAttribute("aria-keyshortcuts") === key);
  const isField = control?.matches("input, textarea");
  if (!control || keys.waiting || (isField && following)) startTyping(keys.typed);
  else if (isField) control.focus();
  else if (control.closest(".tools")) control.click();
  else pressSoon(control);
});
addEventListener("pointerdown", stopWaiting);
addEventListener("focusout", (event) => event.target.matches?.("[data-typing]") && (keys.at = -Infinity));
