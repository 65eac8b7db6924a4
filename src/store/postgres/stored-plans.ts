// Planning the statements that every commit makes takes longer than running them. A prepared statement would save
// that, but it belongs to a session, and a pooler gives each transaction another one. PostgreSQL also keeps the plans
// of a PL/pgSQL function, which any session can call. So a statement that is run often becomes such a function.

import { createHash } from "node:crypto";
import pg from "pg";

const USES_BEFORE_STORING = 50;
/** Storing fails for good if the role may not create functions, or a statement has over 100 parameters. */
const USES_BEFORE_TRYING_AGAIN = 5000;

/** Creates the function unless it exists. PostgreSQL itself works out the types of its parameters. */
function definitionOf(name: string, text: string, fields: pg.FieldDef[]): string {
  const columns = fields.map((field) => `${pg.escapeIdentifier(field.name)} %s`).join(", ");
  const types = fields.map((field) => `${field.dataTypeID}::regtype`).join(", ");
  const body = `#variable_conflict use_column\nbegin return query ${text}; end`;
  return `do ${pg.escapeLiteral(`
    declare
      parameters text;
    begin
      if to_regproc('${name}') is not null then return; end if;
      execute ${pg.escapeLiteral(`prepare ${name} as ${text}`)};
      select array_to_string(parameter_types, ', ') into parameters from pg_prepared_statements where name = '${name}';
      deallocate ${name};
      execute format('create function ${name}(%s) returns table (${columns}) language plpgsql as %L',
        parameters, ${types}, ${pg.escapeLiteral(body)});
    exception when unique_violation or duplicate_function then
      -- Another server has just created it.
    end`)}`;
}

/** The statements that this process runs through a stored function. Each must give at least one column. */
export class StoredPlans {
  readonly #calls = new Map<string, string>();
  readonly #usesLeft = new Map<string, number>();

  /** The text to send in place of this statement, if it has been stored. */
  callFor(text: string): string | undefined {
    return this.#calls.get(text);
  }

  /** Notes that the statement itself was run. Once it has been run often, `commit` is given the SQL that stores it. */
  countUse(text: string, parameterCount: number, fields: pg.FieldDef[], commit: (sql: string) => Promise<unknown>) {
    const usesLeft = (this.#usesLeft.get(text) ?? USES_BEFORE_STORING) - 1;
    this.#usesLeft.set(text, usesLeft || USES_BEFORE_TRYING_AGAIN);
    if (usesLeft > 0) return;
    // Named for all that it holds, so that servers of different releases never mistake each other's functions.
    const whole = JSON.stringify([text, fields.map((field) => field.dataTypeID)]);
    const name = `plan_${createHash("sha256").update(whole).digest("hex").slice(0, 24)}`;
    const parameters = Array.from({ length: parameterCount }, (_, at) => `$${at + 1}`);
    commit(definitionOf(name, text, fields)).then(
      () => this.#calls.set(text, `select * from ${name}(${parameters})`),
      // The statement goes on working as it is.
      () => {},
    );
  }

  /** For when a function is missing: someone dropped it, or a failover lost it. */
  forget(): void {
    this.#calls.clear();
    this.#usesLeft.clear();
  }
}
