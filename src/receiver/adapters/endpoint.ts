import type { Receiver } from "../receiver.js";

/** The part of a receiver that adapters use, whatever its event and database types. */
export type Endpoint = Pick<Receiver, "receive" | "refuse" | "maxBodyBytes" | "chosenMode">;
