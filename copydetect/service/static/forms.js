// Forms: sent once, filters that apply themselves, and notes that outlast their page.

// A second press while the next page loads must not record a second review.
for (const form of all("form[method=post]")) {
  form.addEventListener("submit", (event) => {
    if (form.ariaBusy) event.preventDefault();
    form.ariaBusy = "true";
  });
}

for (const select of all(".filters select")) select.addEventListener("change", () => select.form.requestSubmit());

// A day in a filter starts at the reviewer's own midnight. Swedish writes dates as the input does.
for (const day of all("input[data-moment]")) {
  if (day.dataset.moment) day.value = new Date(day.dataset.moment).toLocaleDateString("sv");
  day.form.addEventListener("formdata", ({ formData }) => {
    if (day.value) formData.set(day.name, new Date(`${day.value}T00:00`).toISOString());
  });
}

// A note is kept in this tab until the page's history shows it, or the reviewer logs out.
const note = one("[data-draft]");
if (note) {
  const name = `note of ${note.dataset.draft}`;
  const draft = sessionStorage.getItem(name);
  if (all(".history q").some((saved) => saved.textContent === draft?.trim())) sessionStorage.removeItem(name);
  else if (draft !== null) note.value = draft;
  note.addEventListener("input", () => sessionStorage.setItem(name, note.value));
}
one("#logout").addEventListener("submit", () => sessionStorage.clear());

// A preview is of the rules as they were, so they can't be saved from it once they are edited.
one("#rules")?.addEventListener("input", ({ target }) => {
  one("#preview")?.remove();
  if (target.name !== "rule") target.closest("fieldset").querySelector("[name=rule]").checked = true;
});
