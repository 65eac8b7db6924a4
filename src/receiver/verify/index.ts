// `inturn/verify` on Web Crypto runtimes. Nothing that this file imports may import a `node:` module.
import { createSigner } from "./signer.js";
import { createVerifier } from "./verifier.js";
import { webCryptography } from "./web-cryptography.js";

export type { RawBody } from "./body.js";
export { SetupError, type SetupErrorCode, VerificationError, type VerificationErrorCode } from "./errors.js";
export type { Format } from "./formats.js";
export type { HeaderSource } from "./headers.js";
export type { Secrets } from "./keys.js";
export type { SignOptions } from "./signer.js";
export type { Verified, VerifyOptions } from "./verifier.js";

export const { verify, verifyStandard, verifyLegacy, verifyCompact, verifyRequest } = createVerifier(webCryptography);
export const sign = createSigner(webCryptography);
