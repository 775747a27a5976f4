//! Groups a log's messages into dialogues.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::columns::{Columns, count_known, describe_missing, get_cell, get_text, has_role, list_names};
use super::order::{Groups, sort_groups};
use super::roles::{check_sides, resolve_role};
use super::{LogField, LogFormat, LogRole};
use crate::Side;
use crate::bargain::Role;
use crate::data::{Dialogue, Record, Utterance, case, from_record};
use crate::request::goal::{Typed, WireGoal, by_goal_type};
use crate::request::{Goal, message};
use crate::task::convert_number_cell;

/// The fields that hold a conversation's messages: OpenAI's, and ShareGPT's two.
const MESSAGE_LIST_FIELDS: [&str; 3] = ["messages", "conversations", "conversation"];
/// Fields whose values repeat without identifying a conversation.
const LABEL_FIELDS: [&str; 4] = ["act", "price", "topic", "goal"];

/// Where a message is in its file.
#[derive(Clone, Copy)]
enum Position {
    Line(usize),
    /// An index into the messages of one record.
    Index(usize),
}

/// One logged message.
pub(super) struct Row {
    pub(super) value: Value,
    pub(super) role: LogRole,
    position: Position,
}

impl Position {
    fn locate_error(self, cause: &str) -> String {
        let cause = cause.trim_start_matches("messages[0].");
        match self {
            Self::Line(line) => format!("line {line}: {cause}"),
            Self::Index(index) => format!("messages[{index}]: {cause}"),
        }
    }
}

impl Row {
    pub(super) fn locate_error(&self, cause: &str) -> String {
        self.position.locate_error(cause)
    }
}

pub(in crate::data) fn is_message(record: &Value, format: &LogFormat) -> bool {
    let names: Vec<String> = list_names(record).collect();
    record.get("role").is_some()
        || (record.get("messages").is_none() && has_role(&names, format) && count_known(&names, format) > 1)
}

pub(in crate::data) fn is_conversation(record: &Value, format: &LogFormat) -> bool {
    record.is_array()
        || record.get("messages").is_some()
        || record.get("conversations").is_some()
        || is_message(&record["conversation"][0], format)
}

/// A record that is a list of messages, or has one. A list may hold several conversations.
pub(in crate::data) fn parse_conversation(
    mut record: Value,
    format: &LogFormat,
) -> Result<Vec<Dialogue>, String> {
    let field = MESSAGE_LIST_FIELDS.into_iter().find(|field| record.get(field).is_some());
    let goal = record.get_mut("goal").map(Value::take).filter(|goal| !goal.is_null());
    let Value::Array(messages) = (match field {
        Some(field) => record[field].take(),
        None => record,
    }) else {
        return Err(format!("{}: expected a list", field.unwrap_or_default()));
    };
    if messages.is_empty() {
        return Ok(vec![create_dialogue(goal)?.0]);
    }
    let mut format = format.clone();
    format.columns.extend(field.map(|_| (LogField::Conversation, "none".into())));
    let messages = messages.into_iter().enumerate().map(|(index, value)| (Position::Index(index), value));
    build_dialogues(messages.collect(), goal, &format)
}

/// Records that are one message each.
pub(in crate::data) fn parse_rows(records: Vec<Record>, format: &LogFormat) -> Result<Vec<Dialogue>, String> {
    if records.is_empty() {
        return Ok(Vec::new());
    }
    build_dialogues(
        records.into_iter().map(|record| (Position::Line(record.line), record.value)).collect(),
        None,
        format,
    )
}

/// `messages` is not empty. Without a `shared_goal`, the first message of a conversation to have a `goal` gives it.
fn build_dialogues(
    messages: Vec<(Position, Value)>,
    shared_goal: Option<Value>,
    format: &LogFormat,
) -> Result<Vec<Dialogue>, String> {
    let values: Vec<&Value> = messages.iter().map(|(_, value)| value).collect();
    let names = Vec::from_iter(values.iter().flat_map(|value| list_names(value)).collect::<IndexSet<_>>());
    let columns = Columns::resolve(&names, &values, format)?;
    let mut rows = resolve_roles(messages, &columns, format)?;
    if columns.conversation.is_none() && format.get_column(LogField::Conversation).is_none() {
        check_single_conversation(&rows, &names, &columns)?;
    }
    let mut groups = group_rows(&rows, &columns)?;
    let is_order_known = sort_groups(&mut groups, &rows, &columns.times, format)?;
    let build = |group: Vec<usize>| {
        let first =
            group.iter().map(|&index| &rows[index]).find(|row| get_cell(&row.value, "goal").is_some());
        let Row { value, position, .. } = first.unwrap_or(&rows[group[0]]);
        let started = match (&shared_goal, get_cell(value, "goal")) {
            (Some(goal), _) => create_dialogue(Some(goal.clone())),
            (None, goal) => create_dialogue(goal.cloned()).map_err(|cause| position.locate_error(&cause)),
        };
        let ((mut dialogue, our_role), first_position) = (started?, *position);
        dialogue.is_order_assumed = !is_order_known;
        for &index in &group {
            let row = &mut rows[index];
            add_utterance(&mut dialogue, row, &columns, our_role)
                .map_err(|cause| row.locate_error(&cause))?;
        }
        if let Position::Line(line) = first_position {
            dialogue.line = line;
        }
        Ok(dialogue)
    };
    groups.into_iter().map(build).collect()
}

fn resolve_roles(
    messages: Vec<(Position, Value)>,
    columns: &Columns,
    format: &LogFormat,
) -> Result<Vec<Row>, String> {
    let mut known_roles = IndexMap::<String, LogRole>::new();
    let mut resolve = |value: &Value| {
        let name =
            get_text(value, &columns.role).ok_or_else(|| format!("its `{}` is empty", columns.role))?;
        let role = known_roles.get(&name).copied().map_or_else(|| resolve_role(&name, format), Ok)?;
        known_roles.insert(name, role);
        Ok::<_, String>(role)
    };
    let create_row = |(position, value): (Position, Value)| {
        Ok(Row { role: resolve(&value).map_err(|cause| position.locate_error(&cause))?, value, position })
    };
    let rows = messages.into_iter().map(create_row).collect::<Result<_, String>>()?;
    check_sides(known_roles.iter().map(|(name, &role)| (name.as_str(), role))).map(|()| rows)
}

/// Refuses to merge all rows if a column looks like a conversation id: several of its values each occur
/// on messages of both sides.
fn check_single_conversation(rows: &[Row], names: &[String], columns: &Columns) -> Result<(), String> {
    let is_explained = |name: &&String| {
        LABEL_FIELDS.contains(&name.as_str())
            || columns.content.iter().chain(columns.times.iter().flatten()).any(|known| known == *name)
    };
    let mut roles_by_value = HashMap::<(&String, String), [bool; 3]>::new();
    let candidates: HashSet<&String> = names.iter().filter(|name| !is_explained(name)).collect();
    for row in rows {
        for name in list_names(&row.value).filter_map(|name| candidates.get(&name).copied()) {
            if let Some(text) = get_text(&row.value, name) {
                roles_by_value.entry((name, text)).or_default()[row.role as usize] = true;
            }
        }
    }
    let mut shared_counts = HashMap::<&String, usize>::new();
    for ((name, _), [has_user, has_assistant, _]) in roles_by_value {
        *shared_counts.entry(name).or_default() += usize::from(has_user && has_assistant);
    }
    names.iter().find(|name| shared_counts.get(name).is_some_and(|&count| count > 1)).map_or(Ok(()), |name| {
        Err(format!(
            "`{name}` may identify the conversations; give --log-column conversation={name}, \
             or conversation=none if the file holds one conversation"
        ))
    })
}

fn group_rows(rows: &[Row], columns: &Columns) -> Result<Groups, String> {
    let mut groups = IndexMap::<String, Vec<usize>>::new();
    for (index, row) in rows.iter().enumerate() {
        let id = match &columns.conversation {
            Some(name) => get_text(&row.value, name),
            None => Some(String::new()),
        };
        match id {
            Some(id) => groups.entry(id.nfkc().collect()).or_default().push(index),
            None if row.role == LogRole::System => {}
            None => {
                return Err(row.locate_error(&format!(
                    "its `{}` is empty",
                    columns.conversation.as_deref().unwrap_or_default()
                )));
            }
        }
    }
    Ok(groups.into_values().collect())
}

/// Moves the fields of `row` into an utterance of `dialogue`, unless neither side said it.
fn add_utterance(
    dialogue: &mut Dialogue,
    row: &mut Row,
    columns: &Columns,
    our_role: Role,
) -> Result<(), String> {
    let role = match row.role {
        LogRole::User => "user",
        LogRole::Assistant => "assistant",
        LogRole::System => return Ok(()),
    };
    let content = columns.content.as_ref().and_then(|name| get_cell(&row.value, name)).cloned();
    let Value::Object(mut fields) = row.value.take() else { return Err("expected a message object".into()) };
    let mapped = [Some(&columns.role), columns.conversation.as_ref(), columns.content.as_ref()];
    fields.retain(|name, value| !value.is_null() && name != "goal" && !mapped.contains(&Some(name)));
    let line = match row.position {
        Position::Line(line) => {
            dialogue.columns.extend(fields.keys().cloned());
            line
        }
        Position::Index(_) => 0,
    };
    if let Some(price) = fields.get_mut("price") {
        convert_number_cell(price, None).map_err(|cause| format!("price: {cause}"))?;
    }
    // A spreadsheet tool may have stored a reply such as "250" as a number.
    let content =
        content.map(|content| if content.is_number() { content.to_string().into() } else { content });
    fields.extend(content.map(|content| ("content".into(), content)));
    fields.insert("role".into(), role.into());
    let resolved = message::resolve(vec![from_record(fields.into())?], dialogue.case.is_some());
    let messages = resolved.map_err(|error| match error.field.as_deref() {
        Some("messages[0].content") if columns.content.is_none() => describe_missing("content"),
        _ => error.to_string(),
    })?;
    dialogue.utterances.extend(messages.into_iter().map(|message| Utterance {
        act: message.act,
        price: message.price,
        parameters: message.parameters,
        line,
        ..Utterance::new(if message.side == Side::Us { our_role } else { our_role.other() }, message.text)
    }));
    Ok(())
}

/// A log may leave out the `type` of a task file's goal.
fn parse_goal(mut goal: Value) -> Result<Goal, String> {
    fn parse<G: WireGoal>(goal: Value) -> Result<Goal, String> {
        from_record::<G>(goal)?.resolve().map_err(|error| error.to_string())
    }
    if let Some(fields) = goal.as_object_mut() {
        let is_negotiation = *fields.entry("type").or_insert("".into()) == "negotiate";
        for name in ["list_price", "target", "limit"].into_iter().filter(|_| is_negotiation) {
            if let Some(price) = fields.get_mut(name) {
                convert_number_cell(price, None).map_err(|cause| format!("{name}: {cause}"))?;
            }
        }
    }
    by_goal_type!(from_record::<Typed>(goal.clone())?.r#type, parse(goal))
}

/// A dialogue with no utterances yet, and the assistant's role: the seller's, unless the goal says otherwise.
fn create_dialogue(goal: Option<Value>) -> Result<(Dialogue, Role), String> {
    let empty = Dialogue::default();
    Ok(match goal.map(parse_goal).transpose().map_err(|error| format!("goal: {error}"))? {
        Some(Goal::Negotiate(goal)) => {
            let terms = goal.terms;
            // A seller's log does not hold the buyer's target; the seller's limit stands in.
            let low =
                if terms.role == Role::Buyer { terms.target } else { terms.limit.max(crate::Price::CENT) };
            (
                Dialogue {
                    item: goal.item,
                    description: goal.description,
                    case: case(terms.list_price, low)?,
                    assistant_buys: terms.role == Role::Buyer,
                    ..empty
                },
                terms.role,
            )
        }
        Some(Goal::Talk(goal)) => {
            goal.validate().map_err(|error| error.to_string())?;
            (Dialogue { goal: Some(goal), ..empty }, Role::Seller)
        }
        Some(Goal::Task(goal)) => (Dialogue { task_goal: Some(goal), ..empty }, Role::Seller),
        None => (empty, Role::Seller),
    })
}
