const LINK_VARIABLE = /^INTURN_(\w+_)?(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_\w+)?)$/;
const LINK_PORT = /^INTURN_(\w+_)?PORT=(tcp|udp|sctp):\/\//;

/**
 * Beside a Service named `inturn`, Kubernetes gives every container `INTURN_PORT=tcp://…` and several more variables.
 * They describe that Service, and are no settings.
 */
export function dropServiceLinks(env: NodeJS.ProcessEnv): void {
  for (const [name, value] of Object.entries(env)) {
    if (LINK_VARIABLE.test(name) || LINK_PORT.test(`${name}=${value}`)) delete env[name];
  }
}
