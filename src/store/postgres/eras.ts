// While another program holds a snapshot, PostgreSQL keeps every old version of a row, and a look-up by key walks
// through them all. An org's row gains hundreds a second. So the primary keys of `orgs` and `queues` end in the time
// of the row's latest bulk update, its era, and a look-up starts at the newest era and stops at the first version that
// it can see. Only one version is ever visible, so a wrong clock costs time and nothing else.

/** Within an era the key stays the same, so those updates add nothing to the indexes. */
const ERA_SECONDS = 5;

export const NEWEST_FIRST = "order by era desc limit 1";
export const SET_ERA = `era = floor(date_part('epoch', now()) / ${ERA_SECONDS})`;
