/** The trade-offs' panel: it sweeps the preferences while it is open, and lets a mix be chosen. */

import { reportErrors } from "../alerts.js";
import { byId, fill, html, setText } from "../dom.js";
import { describe, titled } from "../logic/format.js";
import { byMove, getSweepPlanner, sweepPreferences } from "../logic/front.js";
import { chart } from "./chart.js";

/** @import { Point } from "../logic/front.js" */
/** @import { Session } from "../session.js" */
/** @import { Asked } from "../types.js" */

const TEXT_SEARCH_NOTE =
  "The text search is too slow to try every mix, so these are the policy's moves. Choosing one switches to the policy.";

/** @param {Session} session */
export function mountFrontView(session) {
  const [panel, figure, moves, alert] = ["front-panel", "front-chart", "front-moves", "front-error"].map(
    (id) => byId(id),
  );
  /** It holds for one history and planner, at any preferences. @type {{ of: Asked, points: Point[], controller: AbortController } | undefined} */
  let swept;
  /** @type {string[]} */
  let axes = [];
  let frame = 0;

  /** @param {Point} point */
  function selectPoint({ preferences }) {
    const planner = swept && getSweepPlanner(swept.of);
    reportErrors(alert, () => session.revise({ preferences, planner }));
  }

  /** @param {string[]} names */
  function showAxes(names) {
    if (axes.length === 0 || !axes.every((name) => names.includes(name)))
      axes = [names[0], names[1] ?? names[0]];
    const pickers = ["Across", "Up"].map((label, index) => {
      const select = html(
        "select",
        {},
        ...names.map((name) => html("option", { value: name }, titled(name))),
      );
      select.value = axes[index];
      select.addEventListener("change", () => {
        axes[index] = select.value;
        draw();
      });
      return html("label", {}, label, select);
    });
    fill(byId("front-axes"), ...(names.length > 2 ? pickers : []));
  }

  /**
   * A chip is reused while its move is listed, so that it keeps the focus and can be clicked during a sweep.
   * @param {Point[]} points
   * @param {Point} current
   */
  function showMoves(points, current) {
    const oldChips = new Map(
      Array.from(moves.querySelectorAll("button"), (chip) => [chip.textContent, chip]),
    );
    const chips = byMove(points)
      .sort((a, b) => a.values[axes[0]] - b.values[axes[0]])
      .map((point) => {
        const chip = oldChips.get(point.move) ?? html("button", { class: "chip" }, point.move);
        chip.ariaPressed = String(point.move === current.move);
        chip.onclick = () => selectPoint(point);
        return chip;
      });
    if (chips.length === oldChips.size && chips.every((chip, index) => chip === moves.children[index]))
      return;
    const focusedChip = chips.find((chip) => chip === document.activeElement);
    fill(moves, ...chips);
    focusedChip?.focus({ preventScroll: true });
  }

  function draw() {
    if (!session.turn || !swept || panel.hidden) return;
    const { request, answer } = session.turn;
    const [best] = answer.options;
    if (!best) return [figure, moves].forEach((it) => fill(it));
    const current = {
      preferences: request.preferences,
      move: describe(answer.move, request.goal),
      values: best.values,
    };
    fill(figure, chart({ points: swept.points, current, axes, width: figure.clientWidth }, selectPoint));
    showMoves(swept.points, current);
  }

  function drawSoon() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  /** @param {Asked} request */
  async function startSweep(request) {
    const own = (swept = {
      of: request,
      points: /** @type {Point[]} */ ([]),
      controller: new AbortController(),
    });
    showAxes(Object.keys(request.preferences));
    figure.ariaBusy = "true";
    await reportErrors(alert, async () => {
      for await (const point of sweepPreferences(session, request, own.controller.signal)) {
        own.points.push(point);
        drawSoon();
      }
    });
    if (swept !== own) return;
    draw();
    figure.ariaBusy = "false";
  }

  function forget() {
    swept?.controller.abort();
    swept = undefined;
  }

  function show() {
    const request = session.turn?.request;
    const isCurrent =
      request &&
      swept?.of.messages === request.messages &&
      getSweepPlanner(swept.of) === getSweepPlanner(request);
    if (!isCurrent || alert.textContent) forget();
    setText(byId("front-note"), request?.planner === "text" ? TEXT_SEARCH_NOTE : "");
    if (request && !swept && !panel.hidden) startSweep(request);
    draw();
  }

  session.onTurn(show);
  session.backend.addEventListener("change", () => {
    forget();
    show();
  });
  panel.addEventListener("shown", show);
  addEventListener("resize", drawSoon);
}
