type Rgb = number[];

const WHITE = [255, 255, 255];
const BLACK = [0, 0, 0];
/** The console's dark page and, in each theme, the background that is hardest to read an accent on. */
const DARK_SURFACE = [0x14, 0x16, 0x1d];
const HOVER = { light: [0xef, 0xf1, 0xf5], dark: [0x20, 0x23, 0x2e] };
/** WCAG 2 asks this of ordinary text. */
const READABLE = 4.5;

const hex = (color: Rgb) => `#${Buffer.from(color).toString("hex")}`;

function mix(color: Rgb, other: Rgb, share: number): Rgb {
  return color.map((channel, at) => Math.round(channel + ((other[at] ?? 0) - channel) * share));
}

function luminance(color: Rgb): number {
  const [red = 0, green = 0, blue = 0] = color
    .map((channel) => channel / 255)
    .map((value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrast(a: Rgb, b: Rgb): number {
  const ratio = (luminance(a) + 0.05) / (luminance(b) + 0.05);
  return Math.max(ratio, 1 / ratio);
}

/** The shade nearest to `color`, on the way to `extreme`, that is readable against each of `others`. */
function readable(color: Rgb, extreme: Rgb, ...others: Rgb[]): Rgb {
  const shades = Array.from({ length: 50 }, (_, step) => mix(color, extreme, step / 50));
  return shades.find((shade) => others.every((other) => contrast(shade, other) >= READABLE)) ?? extreme;
}

/** The console's colour variables for a brand's `#rrggbb`. Buttons carry white text in both themes. */
export function brandPalette(brandColor: string) {
  const color = [...Buffer.from(brandColor.slice(1), "hex")];
  const filled = readable(color, BLACK, WHITE);
  const theme = (surface: Rgb, extreme: Rgb, hover: Rgb, washShare: number) => {
    const wash = mix(surface, color, washShare);
    return {
      "--accent": hex(readable(color, extreme, surface, wash, hover)),
      "--accent-wash": hex(wash),
      "--accent-filled": hex(filled),
      "--accent-filled-hover": hex(mix(filled, BLACK, 0.15)),
    };
  };
  return { light: theme(WHITE, BLACK, HOVER.light, 0.1), dark: theme(DARK_SURFACE, WHITE, HOVER.dark, 0.14) };
}

/** A file, since the content security policy allows no inline style. Its selectors outrank the built-in palette's. */
export function brandStylesheet(brandColor: string): string {
  const rules = Object.entries(brandPalette(brandColor)).map(([theme, variables]) => {
    const declarations = Object.entries(variables).map(([name, value]) => `${name}: ${value};`);
    return `html:root[data-mantine-color-scheme="${theme}"] { ${declarations.join(" ")} }\n`;
  });
  return rules.join("");
}
