/** What the planner heard, and the move that it made. */

import { byId, fill, html, setText } from "../dom.js";
import { describe, describeWithdrawal, duration } from "../logic/format.js";

/** @import { Session } from "../session.js" */
/** @import { Turn } from "../types.js" */

/** The planner asks to confirm a reading that is less sure than this. */
const SURE = 0.7;

/** @param {Turn} turn */
function reading({ request: { goal }, answer: { heard } }) {
  if (!heard) return "nothing yet";
  const { act, price, currency, condition, confidence } = heard;
  const move = describe({ act, price: price ?? undefined }, currency ? { ...goal, currency } : goal);
  const doubts = [condition && "with a condition", confidence < SURE && "unsure"].filter(Boolean);
  return doubts.length > 0 ? `${move} (${doubts.join(", ")})` : move;
}

/** @param {Session} session */
export function mountMoveView(session) {
  const stop = byId("stop");
  stop.addEventListener("click", () => session.stop());
  session.addEventListener("busy", () => (stop.hidden = !session.isBusy));
  byId("restore-move").addEventListener("click", () => {
    const { withdrawnTurn, draft } = session.turn ?? {};
    if (withdrawnTurn) session.restore({ ...withdrawnTurn, draft });
  });
  session.onTurn((turn) => {
    const { withdrawnTurn } = turn;
    byId("withdrawal").hidden = !withdrawnTurn;
    setText(byId("withdrawal-text"), withdrawnTurn ? describeWithdrawal(withdrawnTurn) : "");
    setText(byId("restore-move"), withdrawnTurn?.outcome.deal ? "Keep the deal" : "Keep that move");
    setText(byId("move-error"), "");
    setText(byId("heard"), reading(turn));
    setText(byId("move"), describe(turn.answer.move, turn.request.goal));
    fill(
      byId("timing"),
      html("span", { class: "roomy" }, "Planned in "),
      duration(turn.answer.timing_ms.total),
    );
  });
}
