//! Chat logs as CSV: one message a row.

use csv::StringRecord;
use serde_json::{Map, Value};

use super::columns::{Columns, count_known, describe_missing};
use super::conversations::parse_rows;
use super::{LogField, LogFormat};
use crate::data::{Dialogue, Lines, Record};
use crate::text::parse_price;

/// Where the decimal mark is a comma, spreadsheets separate by semicolons.
const DELIMITERS: [u8; 4] = *b",;\t|";
/// The most lines above the header: a title, an export date or `sep=;`.
const MAX_TITLE_LINES: usize = 50;

pub(in crate::data) fn parse_spreadsheet(text: &str, format: &LogFormat) -> Result<Vec<Dialogue>, String> {
    let (header_offset, delimiter) = find_header(text, format);
    let (table, mut lines) = (&text[header_offset..], Lines::new(text));
    let mut reader = create_reader(table, delimiter);
    let header = reader.headers().map_err(|error| error.to_string())?.clone();
    let names = list_column_names(&header);
    let header_line = lines.at(header_offset);
    let locate_in_header = |cause: String| format!("line {header_line}: {cause}");
    let columns = resolve_columns(&names, format).map_err(locate_in_header)?;

    let (mut records, mut row) = (Vec::new(), StringRecord::new());
    loop {
        let start = reader.position().byte() as usize;
        if !reader.read_record(&mut row).map_err(|error| error.to_string())? {
            check_content(&records, &columns).map_err(locate_in_header)?;
            return parse_rows(records, format);
        }
        let line = lines.at(header_offset + start);
        let is_quote_open = row.iter().any(|cell| cell.contains('\n'))
            && table[start..reader.position().byte() as usize].matches('"').count() % 2 == 1;
        if is_quote_open {
            return Err(format!("line {line}: a quote is opened and never closed"));
        }
        // Concatenated exports repeat the header.
        if row != header && row.iter().any(|cell| !cell.trim().is_empty()) {
            let value =
                convert_row(&row, &names, &columns).map_err(|cause| format!("line {line}: {cause}"))?;
            records.push(Record { line, value });
        }
    }
}

fn create_reader(table: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(delimiter).flexible(true).from_reader(table.as_bytes())
}

fn list_column_names(header: &StringRecord) -> Vec<String> {
    header.iter().map(|name| name.trim().to_lowercase()).collect()
}

/// The offset and the delimiter of the first line with the most known column names.
fn find_header(text: &str, format: &LogFormat) -> (usize, u8) {
    let (mut best, mut best_count) = ((0, DELIMITERS[0]), 0);
    let mut offset = 0;
    for line in text.split_inclusive(['\n', '\r']).take(2 * MAX_TITLE_LINES) {
        for delimiter in DELIMITERS {
            let names = create_reader(line, delimiter).headers().map(list_column_names).unwrap_or_default();
            let count = count_known(&names, format);
            if count > best_count {
                (best, best_count) = ((offset, delimiter), count);
            }
        }
        offset += line.len();
    }
    best
}

fn resolve_columns(names: &[String], format: &LogFormat) -> Result<Columns, String> {
    let mut seen = std::collections::HashSet::new();
    if let Some(name) = names.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
        return Err(format!("two columns are named `{name}`"));
    }
    match Columns::resolve(names, &[], format)? {
        Columns { content: None, .. } => Err(describe_missing("content")),
        Columns { conversation: None, .. } if format.get_column(LogField::Conversation).is_none() => {
            Err(describe_missing("conversation"))
        }
        columns => Ok(columns),
    }
}

/// Refuses a content column that is empty on every row, unless labels stand in for the text.
fn check_content(records: &[Record], columns: &Columns) -> Result<(), String> {
    let name = columns.content.as_deref().unwrap_or_default();
    let is_unlabelled = |record: &Record| record.value["act"].is_null() && record.value["price"].is_null();
    if records.iter().all(|record| record.value[name].as_str().is_none_or(str::is_empty))
        && records.iter().any(is_unlabelled)
    {
        return Err(format!(
            "the column `{name}` is empty on every row; name another with --log-column content=NAME"
        ));
    }
    Ok(())
}

/// `row` as a message of a JSON log.
fn convert_row(row: &StringRecord, names: &[String], columns: &Columns) -> Result<Value, String> {
    if row.iter().skip(names.len()).any(|cell| !cell.trim().is_empty()) {
        return Err(format!(
            "it has {} cells under {} columns; put a text with commas in quotes",
            row.len(),
            names.len()
        ));
    }
    let (mut message, mut goal) = (Map::new(), Map::new());
    for (name, cell) in names.iter().zip(row.iter().map(str::trim)).filter(|(name, _)| !name.is_empty()) {
        let value = match cell {
            // A message with only an attachment has no text.
            _ if columns.content.as_ref() == Some(name) => cell.replace("\r\n", "\n").into(),
            "" => Value::Null,
            _ if columns.conversation.as_ref() == Some(name) || columns.role == *name => cell.into(),
            _ if name == "act" => cell.to_lowercase().into(),
            _ => infer_cell_type(cell),
        };
        match name.strip_prefix("goal.") {
            Some(_) if value.is_null() => None,
            Some(field) => goal.insert(field.replace(' ', "_"), value),
            None => message.insert(name.clone(), value),
        };
    }
    message.extend((!goal.is_empty()).then(|| ("goal".into(), goal.into())));
    Ok(message.into())
}

/// An ambiguous number such as `1.200` stays text, for code that knows the field's range.
fn infer_cell_type(cell: &str) -> Value {
    let is_ambiguous =
        || cell.contains('.') && parse_price(cell).is_ok_and(|price| price.candidates.len() > 1);
    let parsed = serde_json::from_str(&cell.to_lowercase()).ok();
    parsed
        .filter(|value: &Value| value.is_boolean() || (value.is_number() && !is_ambiguous()))
        .unwrap_or(cell.into())
}
