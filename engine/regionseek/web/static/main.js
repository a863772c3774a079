// The page is drawn from one state (state/store.js) by the views below, and state/loading.js keeps that state in
// step with the address.

import { watchMissing } from "./state/availability.js";
import { follow } from "./state/loading.js";
import { followSearches, subscribe } from "./state/store.js";
import "./views/clicks.js";
import { drawColumns } from "./views/columns.js";
import { drawCopies } from "./views/copies.js";
import { drawFilters } from "./views/filters.js";
import { drawGrid } from "./views/grid.js";
import { drawHeader } from "./views/header.js";
import { drawMessages } from "./views/messages.js";
import { drawPictures, picturesInView } from "./views/pictures.js";
import { drawQuery } from "./views/query.js";
import { drawResults } from "./views/results.js";
import { drawSettings } from "./views/settings.js";
import { drawViewer } from "./views/viewer.js";

// In this order: the later ones focus, fill in or scroll to what the earlier ones have placed.
[
  drawHeader,
  drawFilters,
  drawColumns,
  drawQuery,
  drawSettings,
  drawGrid,
  drawCopies,
  drawViewer,
  drawPictures,
  drawMessages,
  drawResults,
].forEach(subscribe);
followSearches(follow);
watchMissing(picturesInView);
