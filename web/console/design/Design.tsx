/** A model designs a team for one question, and the design can then be changed and run again. */
import { Workflow } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Design as Designed } from "../../../src/core/design.ts";
import { messageOf } from "../../../src/core/errors.ts";
import type { Task } from "../../../src/core/types.ts";
import type { TaskRequest } from "../../../src/server/api.ts";
import { Empty, Fold } from "../../shared/ui.tsx";
import { designJson } from "../../shared/workflow/Workflow.tsx";
import { Asking, type Submit } from "../ask/Asking.tsx";
import { Editor, PageHead, type PageProps, SUBMIT_KEYS, useAction } from "../parts.tsx";
import { EXAMPLES } from "./examples.ts";

export function Design(props: PageProps): ReactNode {
  const empty = (
    <Empty icon={Workflow} title="The design appears here">
      It is drawn as soon as it is written, and each node shows when it runs.
    </Empty>
  );
  return (
    <div className="stack">
      <PageHead title="Design" about="A model designs a team for your question, and that team answers it." />
      <Asking
        {...{ ...props, empty }}
        page="design"
        team="designed"
        button="Design a team"
        examples={EXAMPLES}
        editorOf={(design, task, submit) => <Revision {...{ design, task, submit }} tools={props.me.tools} />}
      />
    </div>
  );
}

function Revision(props: { design: Designed; task: Task; tools: string[]; submit: Submit }): ReactNode {
  const { design, task, tools, submit } = props;
  const [text, setText] = useState(() => designJson(design));
  const { busy, problem, run } = useAction();
  const { question, images, prose, kind } = task;
  const send = (): void =>
    run(async () => submit({ question, images, kind: prose ? "prose" : kind, team: parsed(text) }));
  return (
    <Fold title="Edit the design">
      <Editor source label="Design" value={text} onChange={setText} onSubmit={send} />
      {problem}
      <div className="spread">
        <span className="small muted">
          {tools.length ? `Tools on offer: ${tools.join(", ")}.` : "This server offers no tools."}
        </span>
        <button type="button" className="button primary" disabled={busy} onClick={send}>
          Run this design <kbd>{SUBMIT_KEYS}</kbd>
        </button>
      </div>
    </Fold>
  );
}

/** The server checks the rest, and names a bad field by its path. */
function parsed(text: string): TaskRequest["team"] {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`The design is not valid JSON: ${messageOf(error)}`);
  }
}
