//! Parses a log's timestamps into sort keys.

use jiff::civil::{Date, DateTime};
use jiff::fmt::strtime;

use crate::text::patterns;

patterns! {
    /// A weekday, a date, and a time of day with its zone. Each may be absent.
    TIMESTAMP = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(?<date>.*?)(?:[t, ]*(?:at )?"
        r"(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})(?::(?<second>[0-9]{2}(?:[.,][0-9]+)?))? *"
        r"(?:(?<meridiem>[ap])\.? ?m\b\.?)? *(?:[a-z]{1,5} *)?(?:(?<sign>[+-])(?<zone_hour>[0-9]{1,2}):?(?<zone_minute>[0-9]{2})?)?"
        r"(?: *[(\[].*)?)?$";
}

/// Formats of a date whose separators have become spaces.
const MONTH_NAME_FORMATS: [&str; 4] = ["%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y"];

/// How to read a timestamp.
#[derive(Clone, Copy)]
pub(super) enum TimeFormat<'a> {
    /// `04/03/2026` is in March.
    DayFirst,
    /// `04/03/2026` is in April.
    MonthFirst,
    Strptime(&'a str),
}

#[derive(Clone, Copy)]
pub(super) struct SortKey {
    /// Seconds, or a number as the log has it.
    pub(super) value: f64,
    /// Whether it has no date, and so wraps around at midnight.
    pub(super) is_time_of_day: bool,
}

pub(super) fn parse_timestamp(text: &str, format: TimeFormat) -> Option<SortKey> {
    let create_key = |value: f64| Some(SortKey { value, is_time_of_day: false });
    let numeric_date_format = match format {
        TimeFormat::DayFirst => "%d %m %Y",
        TimeFormat::MonthFirst => "%m %d %Y",
        TimeFormat::Strptime(format) => {
            let parsed = strtime::parse(format, text).ok()?;
            let absolute = parsed.to_timestamp().map(|timestamp| timestamp.as_duration().as_secs_f64());
            return create_key(absolute.or(parsed.to_datetime().map(convert_to_seconds)).ok()?);
        }
    };
    let parse_number =
        |text: &str| text.replace(',', ".").parse::<f64>().ok().filter(|value| value.is_finite());
    // Unix time, a spreadsheet's serial date or a sequence number.
    if let Some(value) = parse_number(text) {
        return create_key(value);
    }
    let text = crate::text::normalise(text);
    let parts = TIMESTAMP.captures(text.trim())?;
    let get_number = |name| parts.name(name).and_then(|part| parse_number(part.as_str())).unwrap_or(0.0);
    let hour = match parts.name("meridiem").map(|part| part.as_str()) {
        Some(meridiem) => get_number("hour") % 12.0 + if meridiem == "p" { 12.0 } else { 0.0 },
        None => get_number("hour"),
    };
    let sign = if parts.name("sign").is_some_and(|sign| sign.as_str() == "-") { -1.0 } else { 1.0 };
    let offset_minutes = sign * (60.0 * get_number("zone_hour") + get_number("zone_minute"));
    let seconds = 60.0 * (60.0 * hour + get_number("minute") - offset_minutes) + get_number("second");

    let fields: Vec<&str> =
        parts["date"].split(['/', '.', '-', ',', ' ']).filter(|field| !field.is_empty()).collect();
    let formats = match fields.first() {
        None => return parts.name("hour").map(|_| SortKey { value: seconds, is_time_of_day: true }),
        Some(year) if year.len() == 4 && year.parse::<u16>().is_ok() => &["%Y %m %d"][..],
        Some(_) if parts["date"].contains(char::is_alphabetic) => &MONTH_NAME_FORMATS,
        Some(_) => &[numeric_date_format],
    };
    let date = formats.iter().find_map(|format| Date::strptime(format, fields.join(" ")).ok())?;
    create_key(convert_to_seconds(date.into()) + seconds)
}

fn convert_to_seconds(time: DateTime) -> f64 {
    time.duration_since(DateTime::constant(1970, 1, 1, 0, 0, 0, 0)).as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_gives_the_same_instant() {
        let spellings = [
            "1772636700",
            "2026-03-04T15:05:00Z",
            "2026-03-04T15:05:00.000Z",
            "2026-03-04 16:05:00+01:00",
            "2026-03-04 09:35:00 -0530",
            "2026/3/4 15:05 UTC",
            "04.03.2026, 15:05",
            "4/3/2026 3:05\u{202f}PM",
            "Mar 4, 2026 at 3:05 p.m.",
            "March 4, 2026 3:05 pm",
            "Wed, 04 Mar 2026 15:05:00 GMT",
            "Wed Mar 04 2026 16:05:00 GMT+0100 (Central European Standard Time)",
        ];
        for text in spellings {
            assert_eq!(
                parse_timestamp(text, TimeFormat::DayFirst).map(|key| key.value),
                Some(1_772_636_700.0),
                "{text}"
            );
        }
        for text in ["", "yesterday", "2026-13-04", "3 minutes ago"] {
            assert!(parse_timestamp(text, TimeFormat::DayFirst).is_none(), "{text}");
        }
    }
}
