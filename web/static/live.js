import { localiseTimes } from "./page.js";

const region = document.querySelector("#live");
const url = new URL(location);
url.searchParams.set("live", "true");
new EventSource(url).onmessage = (message) => {
  region.innerHTML = message.data;
  localiseTimes(region);
};
