export type VerificationErrorCode =
  | "missing_header"
  | "invalid_timestamp"
  | "timestamp_in_milliseconds"
  | "timestamp_too_old"
  | "timestamp_too_new"
  | "no_matching_signature"
  | "invalid_body";

/** The request cannot be trusted or read. Answer 400. The message quotes nothing of the request. */
export class VerificationError extends Error {
  override readonly name = "VerificationError";

  constructor(
    readonly code: VerificationErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export type SetupErrorCode = "invalid_secret" | "invalid_option" | "body_already_parsed";

/** The fault is in the receiving program, not in the request. Answer 500, so that the sender tries again. */
export class SetupError extends Error {
  override readonly name = "SetupError";

  constructor(
    readonly code: SetupErrorCode,
    message: string,
  ) {
    super(message);
  }
}

export function bodyAlreadyParsed(): SetupError {
  return new SetupError(
    "body_already_parsed",
    "The request body was already read, most likely by a JSON middleware such as express.json(). A signature covers the raw bytes: put the webhook route before that middleware.",
  );
}

export function invalidOption(message: string): SetupError {
  return new SetupError("invalid_option", message);
}
