import type { ReactNode } from "react";

interface StopProps {
  title: string;
  aside?: ReactNode;
  /** It is happening now. */
  live?: boolean;
  children?: ReactNode;
}

/** One stop on a trace's timeline. */
export function Stop({ title, aside, live, children }: StopProps): ReactNode {
  return (
    <section className="stop stack tight" data-live={live}>
      <header className="row">
        <h3>{title}</h3>
        {aside}
      </header>
      {children}
    </section>
  );
}
