/** A webhook's own body, in Liquid. */
export interface Template {
  body: string;
  /** By default `application/json`. */
  content_type?: string;
}

export const TEMPLATE_LIMITS = {
  templateLength: 16_384,
  templateTags: 400,
  templateSteps: 200_000,
  templateMemory: 8 * 1024 * 1024,
  templateSeconds: 1,
  renderedBytes: 2 * 1024 * 1024,
  previewsPerSecond: 10,
} as const;

export const FORM_TYPE = "application/x-www-form-urlencoded";

/** Only for these is it known how an event's text is kept from becoming structure. */
export const TEMPLATE_TYPE_SYNTAX = "^application/(([\\w.-]+\\+)?json|x-www-form-urlencoded)(; ?charset=(utf|UTF)-8)?$";

export const contentTypeOf = (template: Template) => template.content_type ?? "application/json";
