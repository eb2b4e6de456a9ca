// A blocking script, so that a chosen theme applies before the first paint.
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
