// What the tests ask of a page. It finds things as a person does: by their words, in the open
// dialog if there is one.
({
  scope: () => document.querySelector("dialog[open]") ?? document,

  words: (element) => (element.ariaLabel ?? element.textContent).replace(/\s+/g, " ").trim(),

  find(selector, words) {
    const all = [...this.scope().querySelectorAll(selector)].filter((element) => element.checkVisibility());
    const found = all.find((element) => this.words(element) === words) ?? all.find((element) => this.words(element).startsWith(words));
    if (!found) throw new Error(`no ${selector} says "${words}"`);
    return found;
  },

  centre(words) {
    const element = this.find("main :is(a, button, summary, label.check), aside :is(a, button, summary), header button", words);
    element.scrollIntoView({ block: "center" });
    const box = element.getClientRects()[0];
    return [box.x + box.width / 2, box.y + box.height / 2];
  },

  select(label) {
    const field = this.find("label", label).control;
    field.focus();
    field.select();
  },

  choose(label, value) {
    const field = this.find("label", label).control;
    if (![...field.options].some((option) => option.value === value)) throw new Error(`"${label}" has no option "${value}"`);
    field.value = value;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  },

  value(label) {
    return this.find("label", label).control.value;
  },

  text: (selector) => [...document.querySelectorAll(selector)].map((element) => element.innerText).join("\n").replace(/\s+/g, " ").trim(),

  leave: () => void (document.left = true),

  arrived: () => !document.left && document.readyState === "complete" && !document.querySelector("[data-leaving]") &&
    (matchMedia("(scripting: none)").matches || !document.querySelector("[data-submit-on-load]")),

  overflow: () => document.documentElement.scrollWidth - document.documentElement.clientWidth,

  async audit() {
    await document.fonts.ready;
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations.map(({ id, nodes: [first] }) => `${id}: ${first.html.slice(0, 200)} ${first.failureSummary}`);
  },
})
