// Starting points for chat services. Each puts an event's text only where the service reads no markup, and cuts it to
// fit, since one refused message would hold up the queue.

const slack = `{%- comment -%}
  Keep an event's text in plain_text, with & < > escaped: in mrkdwn it could mention a channel or forge a link.
  A block takes 3,000 characters, and escaping can make one into five.
{%- endcomment -%}
{%- assign details = data | json | truncate: 550 -%}
{
  "text": "New event",
  "blocks": [
    {
      "type": "section",
      "text": {"type": "plain_text", "emoji": false, "text": "{{ type }}"}
    },
    {
      "type": "section",
      "text": {
        "type": "plain_text",
        "emoji": false,
        "text": "{{ details | replace: '&', '&amp;' | replace: '<', '&lt;' | replace: '>', '&gt;' }}"
      }
    }
  ]
}`;

const discord = `{%- comment -%}
  Keep allowed_mentions, so that nobody is pinged, and keep an event's text in the code block, where it makes no link.
  Its backticks are replaced, since they could end the block. A message takes 2,000 characters.
{%- endcomment -%}
{%- assign details = data | json | truncate: 800 | replace: "\`", "'" -%}
{
  "content": "\`\`\`\\n{{ type }}\\n{{ details }}\\n\`\`\`",
  "allowed_mentions": {"parse": []}
}`;

const teams = `{%- comment -%}
  Keep an event's text in a TextRun: a TextBlock or a FactSet reads Markdown, in which it could forge a link.
{%- endcomment -%}
{
  "type": "message",
  "attachments": [
    {
      "contentType": "application/vnd.microsoft.card.adaptive",
      "content": {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [
          {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "weight": "Bolder", "text": "{{ type }}"}]},
          {
            "type": "RichTextBlock",
            "inlines": [{"type": "TextRun", "fontType": "Monospace", "text": "{{ data | json | truncate: 2000 }}"}]
          }
        ]
      }
    }
  ]
}`;

export const TEMPLATE_STARTERS = { Slack: slack, Discord: discord, Teams: teams };
