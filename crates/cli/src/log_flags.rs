//! The flags that describe a chat log's columns, roles and order.

use clap::Args;
use forespeak_dialogue::data::{LogField, LogFormat, LogOrder, LogRole};

use crate::options::{named, one_of};

#[derive(Args)]
#[command(next_help_heading = "Chat logs")]
pub(crate) struct LogFlags {
    /// The column that holds `conversation`, `role`, `content` or `time`, or `none`; give the flag again for more
    #[arg(long, value_name = "FIELD=COLUMN", value_parser = parse_column_mapping)]
    log_column: Vec<(LogField, String)>,
    /// What a role name means: `user`, `assistant`, or `system` to skip it. The name `*` is every unknown one
    #[arg(long, value_name = "NAME=ROLE", value_parser = parse_role_mapping)]
    log_role: Vec<(String, LogRole)>,
    /// The order of the rows [default: by their timestamps, or else oldest-first]
    #[arg(long, value_parser = one_of::<LogOrder>(&["oldest-first", "newest-first"]))]
    log_order: Option<LogOrder>,
    /// The timestamps' strptime format, such as "%d/%m/%Y %H:%M"
    #[arg(long, value_name = "FORMAT", conflicts_with = "log_order")]
    log_time_format: Option<String>,
}

impl LogFlags {
    pub(crate) fn to_format(&self) -> LogFormat {
        LogFormat {
            columns: self.log_column.clone(),
            roles: self.log_role.clone(),
            order: self.log_order,
            time_format: self.log_time_format.clone(),
        }
    }
}

fn parse_column_mapping(text: &str) -> Result<(LogField, String), String> {
    let (field, column) =
        text.split_once('=').ok_or("expected FIELD=COLUMN, such as conversation=ticket_ref")?;
    Ok((named(field).map_err(|error| error.to_string())?, column.into()))
}

fn parse_role_mapping(text: &str) -> Result<(String, LogRole), String> {
    let (name, role) = text.rsplit_once('=').ok_or("expected NAME=ROLE, such as shopper=user")?;
    Ok((name.into(), named(role).map_err(|error| error.to_string())?))
}
