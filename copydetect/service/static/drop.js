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

// The service keeps nothing of a check, so its results stay with this step of the browser's history, for Back.
const results = one("#results");
if (results?.children.length) history.replaceState({ results: results.innerHTML }, "", "/check");
else if (results && history.state?.results) results.innerHTML = history.state.results;
if (results) showTimes(results);
