// What every page needs. The scripts of this folder are served as one, and this comes first.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector) => document.querySelector(selector);

// A date that has no time is the same day everywhere.
function showTimes(within) {
  for (const time of all("time:not([title])", within)) {
    const timeStyle = time.matches(".brief") ? undefined : "short";
    const style = time.dateTime.includes("T") ? { timeStyle } : { timeZone: "UTC" };
    time.title = time.textContent;
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", ...style });
  }
}
showTimes(document);

// Back must show what stands now. So must Reload, after a form that was refused.
addEventListener("pageshow", (event) => event.persisted && location.reload());
const address = one("[data-address]")?.dataset.address;
if (address) history.replaceState(null, "", address);
