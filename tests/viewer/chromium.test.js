// All browser tests, in one process so that they share one browser.

import "./flows.test.js";
import "./key_events.test.js";
import "./filters.test.js";
import "./large_traces.test.js";
import "./replay.test.js";
import "./svg.test.js";
