/** A setting's reader throws a message that goes on from the setting's name. It never quotes a value that may be secret. */
class Refusal extends Error {}

export function refuse(reason: string): never {
  throw new Refusal(reason);
}

/** Checks one value, and names its setting if it is bad. */
export function readNamed<Value>(name: string, read: (text: string) => Value, text: string): Value {
  try {
    return read(text.trim());
  } catch (error) {
    throw error instanceof Refusal ? new Error(`${name} ${error.message}`) : error;
  }
}
