// What another tool's file cannot show. Each gives the reason, or null if it can.

/** @typedef {import("./bundle.js").Bundle} Bundle */

const REMEDY = "Recordings of `dwell record` do.";

/** Only dwell's own say what was lost. @param {Bundle} bundle */
export const isImported = (bundle) => bundle.header.quality.lost === null;

/** @param {Bundle} bundle @param {string} metric */
const lacksMetric = (bundle, metric) => isImported(bundle) && !bundle.report.metrics.some(({ name }) => name === metric);

/** @param {Bundle} bundle */
export const lacksRuns = (bundle) => isImported(bundle) && bundle.size && !(bundle.hasTimes && bundle.report.threads.tid.some(Boolean)) ?
  `This file does not give each sample's time and thread. ${REMEDY}` : null;

/** @param {Bundle} bundle */
export const lacksWaits = (bundle) => lacksMetric(bundle, "blocked") ? `This file does not hold waits. ${REMEDY}` : null;

/** @param {Bundle} bundle */
export const lacksSyscalls = (bundle) => lacksMetric(bundle, "syscall") ? `This file does not give each sample's syscall. ${REMEDY}` : null;
