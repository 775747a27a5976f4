//! Puts each conversation's messages in the order in which they were sent.

use super::columns::get_text;
use super::conversations::Row;
use super::timestamps::{SortKey, TimeFormat, parse_timestamp};
use super::{LogFormat, LogOrder, LogRole};

/// The row indices of each conversation.
pub(super) type Groups = Vec<Vec<usize>>;

/// Sorts `groups` by `format.order`, or else by the first of `time_columns` that tells messages apart.
/// Returns whether either was available.
pub(super) fn sort_groups(
    groups: &mut Groups,
    rows: &[Row],
    time_columns: &[Vec<String>],
    format: &LogFormat,
) -> Result<bool, String> {
    if let Some(order) = format.order {
        if order == LogOrder::NewestFirst {
            reverse_groups(groups);
        }
        return Ok(true);
    }
    let Some((name, timestamps)) = time_columns.iter().find_map(|names| get_timestamps(names, groups, rows))
    else {
        return Ok(false);
    };
    let sort = |time_format| {
        let mut keys = vec![SortKey { value: 0.0, is_time_of_day: false }; rows.len()];
        for &index in groups.iter().flatten() {
            let key = parse_timestamp(&timestamps[index], time_format);
            // A system message is skipped later, so it needs no timestamp.
            keys[index] =
                key.or((rows[index].role == LogRole::System).then_some(keys[index])).ok_or(index)?;
        }
        Ok::<_, usize>(sort_by_keys(groups.clone(), rows, &keys))
    };
    let results = match &format.time_format {
        Some(given) => (sort(TimeFormat::Strptime(given)), Err(0)),
        None => (sort(TimeFormat::DayFirst), sort(TimeFormat::MonthFirst)),
    };
    *groups = match results {
        (Ok(day_first), Ok(month_first)) if day_first != month_first => {
            return Err(format!(
                "the order of the messages depends on whether the dates in `{name}` have the day or the month first; \
                 give --log-time-format, such as \"%d/%m/%Y %H:%M\""
            ));
        }
        (Ok(sorted), _) | (_, Ok(sorted)) => sorted,
        (Err(day_first), Err(month_first)) => {
            let index = day_first.max(month_first);
            return Err(rows[index].locate_error(&format!(
                "{:?} in `{name}` is not a timestamp; give --log-time-format, or --log-order to ignore the column",
                timestamps[index]
            )));
        }
    };
    Ok(true)
}

/// The column's name and each row's text in it. None if it is constant within each conversation, as a
/// ticket's creation time is, or if no user message has it, as with a parameter of our acts.
fn get_timestamps(names: &[String], groups: &Groups, rows: &[Row]) -> Option<(String, Vec<String>)> {
    let join_cells =
        |row: &Row| names.iter().filter_map(|name| get_text(&row.value, name)).collect::<Vec<_>>().join(" ");
    let timestamps: Vec<String> = rows.iter().map(join_cells).collect();
    let is_varying = |group: &Vec<usize>| {
        let mut given = group.iter().map(|&index| &timestamps[index]).filter(|text| !text.is_empty());
        given.next().is_some_and(|first| given.any(|other| other != first))
    };
    let is_on_user_row =
        rows.iter().zip(&timestamps).any(|(row, text)| row.role == LogRole::User && !text.is_empty());
    (is_on_user_row && groups.iter().any(is_varying)).then(|| (names.join(" "), timestamps))
}

fn sort_by_keys(mut groups: Groups, rows: &[Row], keys: &[SortKey]) -> Groups {
    let compare = |first: usize, second: usize| keys[first].value.total_cmp(&keys[second].value);
    // Messages with equal timestamps follow the direction of the whole file.
    let pairs = groups.iter().flat_map(|group| group.array_windows());
    let pairs =
        pairs.filter(|pair: &&[usize; 2]| pair.iter().all(|&index| rows[index].role != LogRole::System));
    if pairs.map(|&[first, second]| compare(first, second) as i64).sum::<i64>() > 0 {
        reverse_groups(&mut groups);
    }
    if !keys.iter().any(|key| key.is_time_of_day) {
        groups.iter_mut().for_each(|group| group.sort_by(|&first, &second| compare(first, second)));
    }
    groups
}

/// The grouping of the same rows read from the end of the file.
fn reverse_groups(groups: &mut Groups) {
    groups.iter_mut().for_each(|group| group.reverse());
    groups.sort_by_key(|group| std::cmp::Reverse(group.first().copied()));
}
