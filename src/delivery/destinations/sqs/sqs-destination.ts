import { createHash } from "node:crypto";
import { AwsV4Signer } from "aws4fetch";
import type { SqsSettings } from "../../../protocol/api/destination-settings.js";
import type { AttemptResult } from "../../../rules/attempt-result.js";
import { isFifoQueue } from "../../../rules/webhook-destination.js";
import type { DestinationConfig } from "../../../store/rows/webhook-rows.js";
import { type Destination, deduplicationId, type OutgoingAttempt } from "../destination.js";
import { jsonFieldsOf } from "../http/answer-text.js";
import type { Answer, Transport } from "../http/transport.js";
import { attributesOf } from "../queue-message.js";
import { requestBuilderFor } from "../request-builder.js";

const SEND_MESSAGE = { "content-type": "application/x-amz-json-1.0", "x-amz-target": "AmazonSQS.SendMessage" };

/** A FIFO queue keeps the order within each group, and lets different groups be consumed at once. */
function groupId(webhookId: string, { ordering, deliveries: [{ event }] }: OutgoingAttempt): string {
  if (ordering === "strict") return webhookId;
  if (ordering === "none") return event.id;
  // Hashed, since SQS takes only 128 ASCII characters.
  return createHash("sha256")
    .update(JSON.stringify([webhookId, event.objectType, event.objectId]))
    .digest("hex");
}

/** SQS refuses two characters that JSON allows. Escaped, they are the same value, and the signature covers them so. */
const toSendable = (body: string) => body.replaceAll("\ufffe", "\\ufffe").replaceAll("\uffff", "\\uffff");

function refusalIn({ statusCode, error, responseBody }: Answer): string | null {
  if (statusCode === null || error) return error;
  const { MessageId, __type: type } = jsonFieldsOf(responseBody);
  if (statusCode === 200 && typeof MessageId === "string") return null;
  if (statusCode < 300) return "The answer has no message id, so it is not from SQS. Check the queue's URL.";
  const code = /[\w.]{1,80}$/.exec(String(type ?? "").slice(-200))?.[0];
  return `SQS refused the message (${code ?? statusCode}).`;
}

function resultOf(answer: Answer): AttemptResult {
  const { statusCode, responseBody, durationMs, ownFault } = answer;
  const error = refusalIn(answer);
  const kind = ownFault ? "own_trouble" : error === null ? "delivered" : "failed";
  return { kind, statusCode, error, responseBody, durationMs };
}

/** Sends each delivery as one SendMessage call, signed with the webhook's own AWS key and never with the host's. */
export function openSqsDestination(
  { transport, userAgent }: { transport: Transport; userAgent: string },
  config: DestinationConfig,
  { region, access_key_id: accessKeyId }: SqsSettings,
): Destination {
  const { publicId, allowPrivate, secrets } = config;
  const { tls, secretAccessKey = "" } = secrets.credentials ?? {};
  const queueUrl = secrets.target.url;
  const isFifo = isFifoQueue(queueUrl);
  const url = new URL("/", queueUrl).href;
  const target = transport.target(url, allowPrivate, tls);
  const signing = { url, service: "sqs", region, accessKeyId, secretAccessKey, cache: new Map() };
  const build = requestBuilderFor(config, userAgent, toSendable);

  return {
    async send(attempt) {
      const [delivery] = attempt.deliveries;
      const message = await build(attempt);
      const attributes = Object.entries(attributesOf(message, attempt));
      const body = JSON.stringify({
        QueueUrl: queueUrl,
        MessageBody: message.body.toString(),
        MessageAttributes: Object.fromEntries(
          attributes.map(([name, value]) => [name, { DataType: "String", StringValue: value }]),
        ),
        ...(isFifo && {
          MessageGroupId: groupId(publicId, attempt),
          MessageDeduplicationId: deduplicationId(publicId, delivery),
        }),
      });
      const signed = await new AwsV4Signer({ ...signing, method: "POST", headers: SEND_MESSAGE, body }).sign();
      const headers = [...[...signed.headers].flat(), "user-agent", userAgent];
      return resultOf(await transport.send(target, { headers, body: Buffer.from(body) }));
    },
  };
}
