/** What a receiver must know, in Markdown. It names no product, since the operator publishes it as their own. */
export const RECEIVING_GUIDE = `## Verify each request

Anyone can post to your URL, so check the signature first. Signatures follow
[Standard Webhooks](https://www.standardwebhooks.com), whose libraries do it for you. Without one:

1. Take your secret, drop \`whsec_\`, and decode the rest from base64. That is the key.
2. Join the \`webhook-id\` header, the \`webhook-timestamp\` header and the body with dots. Use the body's bytes as they
   came: JSON that was parsed and written again has another signature.
3. Compute the HMAC-SHA256 of that, and write it in base64.
4. Split the \`webhook-signature\` header at spaces. Accept if any entry is \`v1,\` and your result, compared in constant time.
5. Refuse a timestamp, in Unix seconds, that is more than five minutes off.

## Answer

Store the event, answer at once, and do the work afterwards.

| Answer | Effect |
|---|---|
| any 2xx | the event is delivered |
| 429 or 503 with \`Retry-After\` | the next attempt comes no earlier than that |
| 410 | your webhook is disabled |
| anything else, a redirect or a time-out included | the event is sent again, after longer and longer pauses |

An event may come more than once, so skip an \`id\` that you have seen. A redelivery may come after newer events, so
compare their times. Ignore types and fields that you do not know.`;
