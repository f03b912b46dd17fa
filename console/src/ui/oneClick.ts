// An action's button gives way to another, as Pause does to Resume, so a second click or a held key would press that.

function stop(event: Event) {
  const button = event.target instanceof Element && event.target.closest(".button:not([data-repeats])");
  if (!button) return;
  event.preventDefault();
  event.stopPropagation();
}

/** From now on a double click on any button is one click, and a held key one press. */
export function ignoreRepeatedPresses() {
  addEventListener("click", (event) => event.detail > 1 && stop(event), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && stop(event), { capture: true });
}
