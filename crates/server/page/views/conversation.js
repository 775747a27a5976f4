/** The messages, and the box to write the next one in. */

import { reportErrors } from "../alerts.js";
import { byId, fill, html, onSubmit, setText } from "../dom.js";
import { scene, suggestions } from "../logic/examples.js";
import { describe, describeWithdrawal, price } from "../logic/format.js";
import { isSpoken, labelled, textOf } from "../logic/messages.js";
import { describeMissingModel } from "../logic/models.js";

/** @import { Session } from "../session.js" */
/** @import { PageStore } from "../store.js" */
/** @import { Goal, Message, Move, Turn } from "../types.js" */

/** @param {string[]} texts */
const joinTexts = (...texts) => texts.filter(Boolean).join(" ");

/**
 * @param {Message} message
 * @param {Goal} goal
 */
function bubble(message, goal) {
  const isOurs = message.role === "assistant";
  const move = isOurs && message.act && describe(/** @type {Move} */ ({ ...message }), goal);
  return html(
    "div",
    { class: `message ${message.role}` },
    html(
      "p",
      { class: "speaker" },
      isOurs ? "Planner " : "You",
      move && html("span", { class: "act" }, move),
    ),
    html("p", { class: "text", dir: "auto" }, textOf(message) || `(${message.act})`),
  );
}

/**
 * @param {Turn} turn
 * @returns {[className: string, text: string]}
 */
function describeOutcome(turn) {
  const { status, deal, reason } = turn.outcome;
  if (deal) return ["reached", `Deal at ${price(deal.price, turn.request.goal)}.`];
  if (status === "reached") return ["reached", "The planner has reached its goal."];
  if (turn.withdrawnTurn) return ["failed", describeWithdrawal(turn.withdrawnTurn)];
  if (status === "failed") return ["failed", `The goal has failed${reason ? `: ${reason}` : ""}.`];
  return ["failed", turn.answer.needs_human ? "The planner would hand this over to a person." : ""];
}

/** Focuses the message box, and scrolls so that the messages above it are in view too. */
export function focusMessageBox() {
  byId("message").focus({ preventScroll: true });
  for (const id of ["conversation", "compose"])
    byId(id).scrollIntoView({ block: "nearest", behavior: "instant" });
}

/**
 * @param {Session} session
 * @param {PageStore} store
 */
export function mountConversationView(session, store) {
  const log = byId("messages");
  const input = byId("message", HTMLInputElement);
  const send = byId("send", HTMLButtonElement);
  const alert = byId("message-error");
  /** A message on its way, and the history that it follows. @type {{ content: string, after: unknown } | undefined} */
  let sending;
  /** The text that was taken out of the box for that message. */
  let unansweredText = "";

  /**
   * Only what differs is replaced, so that a screen reader hears only that.
   * @param {Turn} turn
   */
  function showMessages({ request, answer }) {
    const messages = [...request.messages.filter(isSpoken), labelled(answer)];
    if (sending?.after === request.messages) messages.push({ role: "user", content: sending.content });
    const bubbles = messages.map((message) => bubble(message, request.goal));
    const differing = bubbles.findIndex((it, index) => !it.isEqualNode(log.children[index] ?? null));
    const same = differing < 0 ? bubbles.length : differing;
    if (same === bubbles.length && same === log.children.length) return;
    while (log.children.length > same) log.lastElementChild?.remove();
    log.append(...bubbles.slice(same));
    log.scrollTop = log.scrollHeight;
  }

  /** @param {Turn} turn */
  function showSuggestions(turn) {
    const group = byId("suggestions");
    const focused = [...group.children].findIndex((it) => it === document.activeElement);
    const buttons = suggestions(turn).map((text) =>
      html("button", { class: "chip", onclick: () => sendMessage(text) }, text),
    );
    fill(group, ...buttons);
    if (focused >= 0) (buttons[focused] ?? log).focus({ preventScroll: true });
  }

  function show() {
    const { turn } = session;
    if (!turn) return;
    const [kind, text] = describeOutcome(turn);
    byId("outcome").className = kind;
    setText(byId("outcome"), text);
    setText(byId("scene"), scene(turn));
    byId("undo").ariaDisabled = String(!session.canUndo);
    send.disabled = Boolean(sending);
    showSuggestions(turn);
    showMessages(turn);
  }

  function showMissingModel() {
    const missingModel = session.turn && describeMissingModel(session.turn.request, session.backend);
    setText(byId("missing-model"), missingModel ? `This conversation ${missingModel} to go on.` : "");
  }

  /** A typed message is stored until it is answered, so that a reload meanwhile puts it back in the box. */
  const storeMessage = () => store.update({ message: joinTexts(unansweredText, input.value) });

  /** @param {string} content */
  async function sendMessage(content) {
    if (sending) return false;
    sending = { content, after: session.turn?.request.messages };
    show();
    const wasAnswered = await reportErrors(alert, () => session.say(content));
    sending = undefined;
    show();
    return wasAnswered;
  }

  onSubmit(byId("compose"), async () => {
    const content = input.value.trim();
    input.focus();
    if (!content || sending) return;
    [unansweredText, input.value] = [content, ""];
    if (!(await sendMessage(content))) input.value = joinTexts(content, input.value);
    unansweredText = "";
    storeMessage();
  });
  input.value = store.state.message;
  input.addEventListener("input", storeMessage);
  store.addEventListener("load", () => (input.value = store.state.message));
  byId("skip").addEventListener("click", (event) => {
    event.preventDefault();
    focusMessageBox();
  });
  byId("undo").addEventListener("click", () => session.canUndo && session.undo());
  byId("restart").addEventListener("click", () =>
    reportErrors(alert, () => session.revise({ messages: [] })),
  );
  session.backend.addEventListener("change", showMissingModel);
  session.onTurn(() => {
    setText(alert, "");
    showMissingModel();
    show();
  });
}
