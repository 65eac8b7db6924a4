import ReactMarkdown, { type Components } from "react-markdown";

const components: Components = {
  // The console may be in a frame, which a link must not take over. A target that was refused leaves only its text.
  a: ({ href, children }) => <Link href={href}>{children}</Link>,
  // The content policy loads no outside images.
  img: ({ src, alt }) => <Link href={src}>{alt || src}</Link>,
  ...Object.fromEntries(["h1", "h2", "h3", "h4", "h5", "h6"].map((heading) => [heading, "strong"])),
};

function Link({ href, children }: React.ComponentProps<"a">) {
  if (!href) return children;
  return (
    <a href={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

/** HTML in the text is shown as text, and links such as `javascript:` are dropped. */
export function Markdown({ children }: { children: string }) {
  return (
    <div className="markdown">
      <ReactMarkdown components={components}>{children}</ReactMarkdown>
    </div>
  );
}

/** The first paragraph, for a row or a label that has no room for blocks and links. */
export function MarkdownSummary({ children }: { children: string }) {
  return (
    <ReactMarkdown allowedElements={["code", "em", "strong"]} unwrapDisallowed>
      {children.trim().split(/\n\s*\n/)[0]}
    </ReactMarkdown>
  );
}
