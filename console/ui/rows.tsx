import { Button, Center, Group, VisuallyHidden } from "@mantine/core";
import type { CSSProperties, ReactNode } from "react";
import { Loaded } from "./loaded.js";

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ReactNode;
  /** In rem. Columns without one share the rest. */
  width?: number;
  narrowWidth?: number;
  wideOnly?: boolean;
  alignEnd?: boolean;
  hideTitle?: boolean;
}

export interface PagedList<Row> {
  data: Row[] | undefined;
  error: Error | null;
  hasNextPage: boolean;
  isFetchingNextPage?: boolean;
  fetchNextPage: () => unknown;
  /** Given while the list no longer refreshes. Goes back to its first page, which does. */
  restart?: (() => unknown) | undefined;
}

interface RowsProps<Row> {
  label: string;
  list: PagedList<Row>;
  rowKey: (row: Row) => string | number;
  columns: (Column<Row> | false)[];
  empty: ReactNode;
}

function placement({ wideOnly, alignEnd }: Column<never>) {
  return { className: wideOnly ? "wide-only" : undefined, "data-end": alignEnd };
}

function widths({ width, narrowWidth = width }: Column<never>) {
  return (width ? { "--width": `${width}rem`, "--narrow-width": `${narrowWidth}rem` } : {}) as CSSProperties;
}

export function Rows<Row>({ label, list, rowKey, columns, empty }: RowsProps<Row>) {
  const shown = columns.filter((column) => column !== false);
  const table = (rows: Row[]) => (
    <table className="rows" aria-label={label}>
      <thead>
        <tr>
          {shown.map((column) => (
            <th key={column.title} {...placement(column)} style={widths(column)}>
              {column.hideTitle ? <VisuallyHidden>{column.title}</VisuallyHidden> : column.title}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={rowKey(row)}>
            {shown.map((column) => (
              <td key={column.title} {...placement(column)}>
                {column.cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
  return (
    <>
      {list.restart && (
        <Group className="held muted small" justify="space-between" gap="xs">
          This list holds still while you read further.
          <Button variant="subtle" size="compact-xs" onClick={list.restart}>
            Refresh
          </Button>
        </Group>
      )}
      <Loaded query={list}>{(rows) => (rows.length > 0 || list.hasNextPage ? table(rows) : empty)}</Loaded>
      {list.hasNextPage && (
        <Center p="xs">
          <Button variant="subtle" loading={list.isFetchingNextPage} onClick={() => list.fetchNextPage()}>
            Show more
          </Button>
        </Center>
      )}
    </>
  );
}
