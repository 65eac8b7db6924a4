// `inturn/verify` on Node: the same API as index.ts, on node:crypto.
import { nodeCryptography } from "./node-cryptography.js";
import { createSigner } from "./signer.js";
import { createVerifier } from "./verifier.js";

export { SetupError, VerificationError } from "./errors.js";

export const { verify, verifyStandard, verifyLegacy, verifyCompact, verifyRequest } = createVerifier(nodeCryptography);
export const sign = createSigner(nodeCryptography);
