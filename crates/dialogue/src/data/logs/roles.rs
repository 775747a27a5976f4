//! Maps a log's role names to the user and the assistant.

use super::{LogFormat, LogRole, normalize_name};

/// The normalised names that chat APIs, ShareGPT and helpdesks use.
const ROLE_NAMES: [(LogRole, &str); 3] = [
    (
        LogRole::User,
        "user customer human client visitor contact enduser lead requester guest caller inbound incoming",
    ),
    (
        LogRole::Assistant,
        "assistant agent bot chatbot gpt chatgpt ai model bard bing admin operator support staff teammate outbound outgoing",
    ),
    (LogRole::System, "system developer tool function functioncall observation note event"),
];

/// `*` in `format` stands for every name that is otherwise unknown, such as those of a team's agents.
pub(super) fn resolve_role(name: &str, format: &LogFormat) -> Result<LogRole, String> {
    let key = normalize_name(name);
    let find_given = |is_match: &dyn Fn(&str) -> bool| {
        format.roles.iter().rfind(|(given, _)| is_match(given)).map(|(_, role)| *role)
    };
    find_given(&|given| given != "*" && normalize_name(given) == key)
        .or_else(|| {
            ROLE_NAMES
                .iter()
                .find(|(_, names)| names.split(' ').any(|known| known == key))
                .map(|(role, _)| *role)
        })
        .or_else(|| find_given(&|given| given == "*"))
        .ok_or_else(|| {
            format!("unknown role `{name}`; map it with --log-role NAME=user, NAME=assistant or NAME=system")
        })
}

/// Refuses two names for one side where the other side has none. Some helpdesks call their agents `user`.
pub(super) fn check_sides<'a>(roles: impl Iterator<Item = (&'a str, LogRole)>) -> Result<(), String> {
    let mut speakers = roles.filter(|(_, role)| *role != LogRole::System);
    let Some((first_name, first_role)) = speakers.next() else { return Ok(()) };
    let mut second_name = None;
    for (name, role) in speakers {
        if role != first_role {
            return Ok(());
        }
        second_name = second_name.or((normalize_name(name) != normalize_name(first_name)).then_some(name));
    }
    second_name.map_or(Ok(()), |second_name| {
        Err(format!(
            "the roles `{first_name}` and `{second_name}` mean the same side, and no role means the other; \
             map one with --log-role NAME=user or NAME=assistant"
        ))
    })
}
