// The offline page. This thread only holds the user's input and displays results; workers do all the reading.
import { queryElement } from "./ui/dom.ts";
import { listenForFiles } from "./ui/file-input.ts";
import { startHashView } from "./ui/hash-view.ts";
import { updateTitle } from "./ui/result.ts";
import { startVerifyView } from "./ui/verify-view.ts";

const viewButtons = document.querySelectorAll<HTMLElement>("[data-view]");

function showView({ target }: Event): void {
  for (const button of viewButtons) {
    button.ariaPressed = String(button === target);
    queryElement(`#${button.dataset.view}-view`).hidden = button !== target;
  }
  updateTitle();
}

for (const button of viewButtons) button.onclick = showView;
window.onsubmit = (event) => event.preventDefault();
startVerifyView();
startHashView();
listenForFiles();
