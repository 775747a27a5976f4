//! An answer, printed for a person.

use forespeak::consistency::Dimensions;
use forespeak::{Answer, Decision, Goal, PlannedTurn, Planner, Price, Side, Status};

const OPTIONS_SHOWN: usize = 5;

/// `text` with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

pub(crate) fn answer(answer: &Answer, goal: &Goal, planner: &Planner) -> String {
    let mut sections = vec![];
    sections.extend(heard(answer, goal).map(|heard| ("Heard", vec![heard])));
    sections.extend(outcome(answer, goal).map(|outcome| ("Status", vec![outcome])));
    sections.push(("Move", vec![a_move(&answer.next_move, goal)]));
    sections.push(("Reply", vec![answer.reply.clone()]));
    sections.extend(answer.consistency.map(|it| {
        let scores = Dimensions::NAMES
            .iter()
            .zip(it.scores.values())
            .map(|(name, score)| format!("{name} {score:.2}"));
        ("Scores", vec![format!("{:.2}: {}", it.total, scores.collect::<Vec<_>>().join(", "))])
    }));
    if answer.needs_human {
        sections.push(("Note", vec!["a person should look at this conversation".into()]));
    }
    sections.push(("Plan", plan(answer, goal)));
    let objectives = planner.specialist(goal.type_name()).map(|it| it.task.objective_names());
    sections.push(("Options", options(answer, goal, &objectives.unwrap_or_default())));
    let passes = answer.passes.map(|passes| format!(", in {passes} passes")).unwrap_or_default();
    sections.push(("Time", vec![format!("{:.1} ms on {}{passes}", answer.timing_ms.total, answer.device)]));
    let lines = sections.iter().flat_map(|(label, lines)| {
        lines.iter().enumerate().map(move |(index, line)| {
            format!("{:<9}{}", if index == 0 { label } else { "" }, printable(line))
        })
    });
    lines.collect::<Vec<_>>().join("\n")
}

pub(crate) fn price(price: Price, goal: &Goal) -> String {
    goal.negotiate().map_or_else(|| price.to_string(), |goal| goal.currency.write(price))
}

fn a_move(made: &Decision, goal: &Goal) -> String {
    made.price.map_or_else(|| made.to_string(), |it| format!("{} {}", made.act, price(it, goal)))
}

fn heard(answer: &Answer, goal: &Goal) -> Option<String> {
    let heard = answer.heard.as_ref()?;
    let mut parts = vec![match (heard.price, &heard.currency) {
        (Some(price), Some(currency)) => format!("{} {price} in {currency}", heard.act),
        (Some(offer), None) => format!("{} {}", heard.act, price(offer, goal)),
        (None, _) => heard.act.to_string(),
    }];
    parts.extend(heard.condition.as_ref().map(|condition| format!("on a condition: \"{condition}\"")));
    parts.extend((heard.is_doubtful() && heard.price.is_some()).then(|| "in doubt".into()));
    Some(parts.join(", "))
}

/// How it ended, if it has.
pub(crate) fn outcome(answer: &Answer, goal: &Goal) -> Option<String> {
    let failure = if goal.negotiate().is_some() { "no deal" } else { "failed" };
    match (answer.deal, &answer.reason) {
        (Some(deal), _) => Some(format!("deal at {}", price(deal.price, goal))),
        (_, Some(reason)) => Some(format!("{failure}: {reason}")),
        _ => (answer.status == Status::Reached).then(|| "reached".into()),
    }
}

fn plan(answer: &Answer, goal: &Goal) -> Vec<String> {
    let line = |turn: &PlannedTurn| {
        let (speaker, made) = (if turn.side == Side::Us { "we" } else { "they" }, a_move(&turn.made, goal));
        match &turn.text {
            Some(text) if goal.negotiate().is_some() => format!("{speaker:<5} {made:<15} {text}"),
            text => format!("{speaker:<5} {}", text.as_ref().unwrap_or(&made)),
        }
    };
    answer.plan.iter().map(line).collect()
}

fn options(answer: &Answer, goal: &Goal, objectives: &[&str]) -> Vec<String> {
    let shown = || answer.options.iter().take(OPTIONS_SHOWN);
    let width = shown().map(|option| a_move(&option.made, goal).chars().count()).fold(18, usize::max);
    let rows = shown().map(|option| {
        let values = objectives.iter().map(|name| format!("{:>1$.2}", option.values[name], name.len() + 2));
        format!("{:<width$}{:>6.2}{}", a_move(&option.made, goal), option.score, values.collect::<String>())
    });
    [format!("{:<width$} score  {}", "", objectives.join("  "))].into_iter().chain(rows).collect()
}
