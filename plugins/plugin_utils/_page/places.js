// What the reader has done to each view in the browser's history, so that Back returns to just that.

const places = new Map();
let place = null;

class Place {
  tables = [];
  tablesShown = 0;
  unfolded = [];
  focus = -1;
  scroll = 0;

  // The same view makes the same tables in the same order.
  nextTable(rows) {
    this.tables[this.tablesShown] ??= { sortedBy: null, isDescending: false, rows };
    return this.tables[this.tablesShown++];
  }

  remember(view) {
    this.unfolded = [...view.querySelectorAll("details")].map((details) => details.open);
    this.focus = [...view.querySelectorAll("a")].indexOf(document.activeElement);
    this.scroll = scrollY;
  }

  restore(view) {
    for (const [index, details] of view.querySelectorAll("details").entries()) {
      details.open = this.unfolded[index] ?? details.open;
    }
    view.querySelectorAll("a")[this.focus]?.focus({ preventScroll: true });
    scrollTo(0, this.scroll);
  }
}

// Call it while the view that is being left is still shown.
function changePlace(view) {
  place?.remember(view);
  if (!places.has(history.state)) {
    history.replaceState(Math.random(), "");
    places.set(history.state, new Place());
  }
  place = places.get(history.state);
  place.tablesShown = 0;
}
