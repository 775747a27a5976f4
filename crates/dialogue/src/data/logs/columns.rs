//! Finds the columns that hold a log's conversation id, role, content and time.

use serde_json::Value;

use super::{LogField, LogFormat, normalize_name};

/// The normalised names of each field, in groups of falling priority.
const CONVERSATION_NAMES: [&str; 2] = [
    "conversation conversationid",
    "convid session sessionid thread threadid chat chatid ticket ticketid ticketnumber caseid dialogid dialogueid interactionid",
];
const ROLE_NAMES: [&str; 5] = [
    "role",
    "speaker",
    "authorrole authortype senderrole sendertype fromrole fromtype speakerrole participantrole participanttype",
    "direction",
    "from sender author participant",
];
const CONTENT_NAMES: [&str; 4] = [
    "content",
    "text message",
    "plainbody messagetext messagecontent",
    "body messagebody value utterance comment",
];
const TIME_NAMES: &str = "timestamp sentat sent senttime createdat created createdtime createtime creationtime datetime \
    date time ts sequence seq sequencenumber turn turnindex index position";

/// The names of a log's columns. A nested field is named with a dot, as in `author.type`.
pub(super) struct Columns {
    pub(super) conversation: Option<String>,
    pub(super) role: String,
    pub(super) content: Option<String>,
    /// Candidates, by priority. Each is one column, or a date and a time to be joined.
    pub(super) times: Vec<Vec<String>>,
}

impl Columns {
    /// `rows` are consulted only to tell whether two candidates for the conversation id disagree.
    pub(super) fn resolve(names: &[String], rows: &[&Value], format: &LogFormat) -> Result<Self, String> {
        let find = |field, label: &str, groups: &[&str]| {
            let candidates = find_candidates(names, format, field, groups)?;
            match &candidates[..] {
                [first, others @ ..] => {
                    let is_equivalent = |other: &&String| {
                        field == LogField::Conversation && is_same_grouping(rows, first, other)
                    };
                    match others.iter().find(|other| !is_equivalent(other)) {
                        Some(other) => Err(format!(
                            "both `{first}` and `{other}` could be the {label}; choose one with --log-column {label}=NAME"
                        )),
                        None => Ok(Some((*first).clone())),
                    }
                }
                [] => Ok(None),
            }
        };
        Ok(Self {
            role: find(LogField::Role, "role", &ROLE_NAMES)?.ok_or_else(|| describe_missing("role"))?,
            conversation: find(LogField::Conversation, "conversation", &CONVERSATION_NAMES)?,
            content: find(LogField::Content, "content", &CONTENT_NAMES)?,
            times: find_time_candidates(names, format)?,
        })
    }
}

pub(super) fn describe_missing(field: &str) -> String {
    format!("there is no column `{field}`; name it with --log-column {field}=NAME")
}

/// How many of the conversation, role and content columns `names` has.
pub(super) fn count_known(names: &[String], format: &LogFormat) -> usize {
    let fields: [(_, &[&str]); 3] = [
        (LogField::Conversation, &CONVERSATION_NAMES),
        (LogField::Role, &ROLE_NAMES),
        (LogField::Content, &CONTENT_NAMES),
    ];
    fields.into_iter().filter(|(field, groups)| has_candidate(names, format, *field, groups)).count()
}

pub(super) fn has_role(names: &[String], format: &LogFormat) -> bool {
    has_candidate(names, format, LogField::Role, &ROLE_NAMES)
}

/// The names of the fields of `row`, those of its nested objects included.
pub(super) fn list_names(row: &Value) -> impl Iterator<Item = String> {
    row.as_object().into_iter().flatten().flat_map(|(name, value)| match value {
        Value::Object(nested) if name != "goal" && name != "content" => {
            nested.keys().map(|key| format!("{name}.{key}")).collect()
        }
        _ => vec![name.clone()],
    })
}

/// The value of the column `name` in `row`, unless it is null.
pub(super) fn get_cell<'a>(row: &'a Value, name: &str) -> Option<&'a Value> {
    let get_nested = || name.split_once('.').and_then(|(outer, inner)| row.get(outer)?.get(inner));
    row.get(name).or_else(get_nested).filter(|value| !value.is_null())
}

/// The same as text, so that `7` equals `"7"`.
pub(super) fn get_text(row: &Value, name: &str) -> Option<String> {
    get_cell(row, name)
        .map(|value| value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into()))
}

impl LogFormat {
    pub(super) fn get_column(&self, field: LogField) -> Option<&str> {
        self.columns.iter().rfind(|(known, _)| *known == field).map(|(_, name)| name.as_str())
    }
}

fn has_candidate(names: &[String], format: &LogFormat, field: LogField, groups: &[&str]) -> bool {
    find_candidates(names, format, field, groups).is_ok_and(|candidates| !candidates.is_empty())
}

/// The column that `format` gives for `field`, or else the columns in the first of `groups` that has any.
fn find_candidates<'a>(
    names: &'a [String],
    format: &LogFormat,
    field: LogField,
    groups: &[&str],
) -> Result<Vec<&'a String>, String> {
    match format.get_column(field) {
        Some("none") => Ok(Vec::new()),
        Some(given) => {
            let exact = names.iter().find(|name| *name == given);
            let found =
                exact.or_else(|| names.iter().find(|name| normalize_name(name) == normalize_name(given)));
            let missing = || format!("there is no column `{given}`; there are {}", names.join(", "));
            found.map(|name| vec![name]).ok_or_else(missing)
        }
        None => {
            let normalized: Vec<String> = names.iter().map(|name| normalize_name(name)).collect();
            let select = |group: &&str| -> Vec<&String> {
                let pairs = names.iter().zip(&normalized);
                pairs
                    .filter(|(_, key)| group.split(' ').any(|known| known == *key))
                    .map(|(name, _)| name)
                    .collect()
            };
            Ok(groups.iter().map(select).find(|found| !found.is_empty()).unwrap_or_default())
        }
    }
}

fn find_time_candidates(names: &[String], format: &LogFormat) -> Result<Vec<Vec<String>>, String> {
    if format.get_column(LogField::Time).is_some() {
        let given = find_candidates(names, format, LogField::Time, &[])?;
        return Ok(given.into_iter().map(|name| vec![name.clone()]).collect());
    }
    let keys: Vec<String> = names.iter().map(|name| normalize_name(name)).collect();
    let find = |known: &str| {
        let is_match = |key: &String| key.trim_start_matches("message").trim_end_matches("utc") == known;
        keys.iter().position(is_match).map(|index| names[index].clone())
    };
    let list_columns = |known: &str| {
        let time = find("time").filter(|_| known == "date");
        Some([find(known)?].into_iter().chain(time).collect())
    };
    Ok(TIME_NAMES.split(' ').filter_map(list_columns).collect())
}

/// Whether two columns put the same rows together.
fn is_same_grouping(rows: &[&Value], first: &str, second: &str) -> bool {
    let count_groups = |names: &[&str]| {
        let keys = rows.iter().map(|row| names.iter().map(|name| get_text(row, name)).collect::<Vec<_>>());
        keys.collect::<std::collections::HashSet<_>>().len()
    };
    let pair_count = count_groups(&[first, second]);
    count_groups(&[first]) == pair_count && count_groups(&[second]) == pair_count
}
