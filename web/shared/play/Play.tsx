/** What a team with roles did. With a board it is stepped through, and without one it is read from the top. */
import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import type { Step } from "../../../src/core/episode.ts";
import type { Board, Play } from "../../../src/core/play.ts";
import type { Task } from "../../../src/core/types.ts";
import { counted, oneLine, titled } from "../format.ts";
import { useKeys } from "../hooks.ts";
import { Stop } from "../trace/Stop.tsx";
import { Badge, numbered } from "../ui.tsx";
import { BoardView } from "./Board.tsx";
import { BRIEF, Deferred, type Go, GoView, goesOf } from "./Moves.tsx";

export function PlayStop({ task, play, steps }: { task: Task; play: Play; steps: Step[] }): ReactNode {
  const { environment, board, moves, solved } = play;
  const goes = useMemo(() => goesOf(moves), [moves]);
  const turns = [...new Set(goes.map(({ move }) => move.turn))];
  if (!board) {
    return turns.map((turn) => (
      <Stop key={turn} title={`Turn ${turn + 1}`}>
        {numbered(goes.filter(({ move }) => move.turn === turn)).map(([key, go]) => (
          <article key={key} className="agent">
            <header className="go">
              <Heading go={go} whole />
            </header>
            <GoView go={go} steps={steps} shown={task.images} />
          </article>
        ))}
      </Stop>
    ));
  }
  const aside = (
    <>
      <span className="muted">{counted(turns.length, "turn")}</span>
      {solved !== undefined && (
        <Badge tone={solved ? "good" : "bad"}>{solved ? "Solved" : "Not solved"}</Badge>
      )}
    </>
  );
  return (
    <Stop title={titled(environment)} aside={aside}>
      <Stepper start={board} goes={goes} steps={steps} />
    </Stop>
  );
}

function Stepper({ start, goes, steps }: { start: Board; goes: Go[]; steps: Step[] }): ReactNode {
  const [played, setPlayed] = useState(0);
  const list = useRef<HTMLOListElement>(null);
  const step = (by: number): void => setPlayed(Math.max(0, Math.min(goes.length, played + by)));
  useKeys({ ArrowLeft: () => step(-1), ArrowRight: () => step(1) });
  // Only the list scrolls, so the board stays where it is.
  useEffect(() => {
    const item = list.current?.children[Math.max(0, played - 2)] as HTMLElement | undefined;
    list.current?.scrollTo({ top: item?.offsetTop });
  }, [played]);
  return (
    <div className="play">
      <div className="stack tight">
        <BoardView boards={[start, ...goes.slice(0, played).flatMap(({ move }) => move.board ?? [])]} />
        <div className="stepper">
          <button
            type="button"
            className="button"
            aria-label="Previous move"
            disabled={!played}
            onClick={() => step(-1)}
          >
            <ChevronLeft />
          </button>
          <input
            type="range"
            aria-label="Moves played"
            max={goes.length}
            value={played}
            onChange={({ target }) => setPlayed(target.valueAsNumber)}
          />
          <button
            type="button"
            className="button"
            aria-label="Next move"
            disabled={played === goes.length}
            onClick={() => step(1)}
          >
            <ChevronRight />
          </button>
        </div>
        <p className="spread small muted">
          <output>{played ? `After move ${played} of ${goes.length}` : "Before the first move"}</output>
          <span className="keys">
            <kbd>←</kbd> <kbd>→</kbd>
          </span>
        </p>
      </div>
      <ol ref={list} className="goes" aria-label="Moves">
        {numbered(goes).map(([index, go]) => (
          <li key={index}>
            <button
              type="button"
              className="go"
              aria-expanded={index + 1 === played}
              onClick={() => setPlayed(index + 1)}
            >
              <span className="turn muted">
                {go.move.turn !== goes[index - 1]?.move.turn && `Turn ${go.move.turn + 1}`}
              </span>
              <Heading go={go} />
            </button>
            {index + 1 === played && <GoView go={go} steps={steps} />}
          </li>
        ))}
      </ol>
    </div>
  );
}

/** With `whole`, a long reply is shown beneath, and is left out here. */
function Heading({ go: { move }, whole }: { go: Go; whole?: boolean }): ReactNode {
  return (
    <>
      <b>{titled(move.role)}</b>
      {move.phase && <Badge>{move.phase}</Badge>}
      <span className="reply">
        {whole && move.reply.length > BRIEF ? "" : oneLine(move.reply, 120) || "(empty)"}
      </span>
      <Deferred move={move} />
      {!move.kept && <Badge>Not kept</Badge>}
    </>
  );
}
