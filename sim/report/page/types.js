/**
 * What trace/html.cpp writes for one run. Times are nanoseconds, and node -1 is the world.
 * @typedef {object} RunData
 * @property {string} title
 * @property {string} replayCommand May be empty.
 * @property {"ok" | "violation" | "unknown"} verdict
 * @property {string} invariant
 * @property {string} detail
 * @property {string} headline
 * @property {string[]} configuration
 * @property {string[]} findings
 * @property {string} truncationNote
 * @property {string} only The filter that the file was written with.
 * @property {string} subject The filter that the page opens with.
 * @property {number} start
 * @property {number} end
 * @property {number} focusStart
 * @property {number} focusEnd
 * @property {{name: string, role: string, zone: string}[]} nodes
 * @property {KeyEvent[]} keyEvents
 * @property {{description: string, events: KeyEvent[]}[]} omitted What `keyEvents` leaves out, by category.
 * @property {{event: number, node: number, record: number, text: string}[]} slice The lines of the printed causal slice.
 * @property {Witness[]} witnesses
 * @property {Outage[]} outages
 * @property {Span[]} spans
 * @property {number[]} cells 12 integers for each record.
 * @property {string[]} strings
 */

/**
 * Events share times, so a position is a time and an event number. A `record` is an index into Run.records, or -1 if
 * the page does not have it.
 * @typedef {{time: number, event: number, record: number, isEndOfRun: boolean, kind: string, text: string}} KeyEvent
 * @typedef {{start: number, startEvent: number, end: number, endEvent: number}} Interval
 * @typedef {Interval & {node: number, kind: string, description: string, kills: boolean}} Outage
 * @typedef {{space: string, from: string, to: string, label: string}} KeyRange
 * @typedef {Interval & {number: number, text: string, record: number}} Operation
 * @typedef {{from: number, to: number, kind: string, reason: string}} Edge
 * @typedef {{name: string, explanation: string, operations: Operation[], cycle: Edge[]}} Witness
 */

/**
 * The interval during which a node's state variable had one value.
 * @typedef {object} Span
 * @property {"state" | "leader" | "doubt" | "queued" | "range"} kind
 * @property {number} node
 * @property {string} name
 * @property {string} value
 * @property {string} label
 * @property {number} start
 * @property {number} end
 * @property {number} startEvent
 * @property {number} endEvent
 * @property {boolean} open
 * @property {KeyRange} [range]
 */

/**
 * @typedef {object} TraceRecord
 * @property {number} index
 * @property {Step} step
 * @property {string} kind
 * @property {string} name
 * @property {string} text
 * @property {string} label Of a send.
 * @property {number} peer
 * @property {number} message
 * @property {number} request The message that this one answers, or 0.
 * @property {boolean} heartbeat
 * @property {boolean} isFaultOrVerdict Every filter keeps it.
 * @property {boolean} isReply
 * @property {boolean} isInSlice It is in the causal slice of the failure.
 * @property {string} hazard A note such as "[reordered: overtaken by Put in #12]"; usually empty.
 * @property {TraceRecord | undefined} send Set for a receive or a drop.
 */

/**
 * What one node did in one event: a dot in the diagram.
 * @typedef {object} Step
 * @property {number} index
 * @property {number} event
 * @property {number} time
 * @property {number} node
 * @property {number} first The index of its first record.
 * @property {number} count
 */

export {};
