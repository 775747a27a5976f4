//! Numbers in digits and in words.

use std::ops::Range;

use super::patterns;

patterns! {
    DIGITS = r"(?:[0-9]{1,3}(?:[ '][0-9]{3}|, 000)+\b(?:[.,][0-9]{1,2}\b)?|[0-9]+(?:[.,][0-9]+)*|\.[0-9]{2}\b)"
        r"(?: ?(k|grand|thousand|hundred|million|mil|lakhs?|crores?)\b)?";
    WORD = r"[a-z]+";
    /// Addresses, phone numbers, times and dates.
    NEVER_MONEY = r"(?:https?://|www\.)\S+|\S+@\S+\.[a-z]+|(?:\(?[0-9]{3}\)?[-. ])?[0-9]{3}[-.]0[0-9]{3}\b"
        r"|\(?[0-9]{3}\)?[-. ][0-9]{3}[-. ][0-9]{4}\b|\b555[-. ][0-9]{4}\b|[0-9]+:[0-9]{2}|[0-9]+/[0-9]+(?:/[0-9]+)?"
        r"|\b(?:at|to|is) [0-9]+ (?:[a-z]+ ){1,2}(?:st|street|ave|avenue|rd|road|blvd|ln|lane|dr)(?:[.,!]|$| in\b| apt\b)";
}

/// A number, and where it stands.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Number {
    pub(super) span: Range<usize>,
    pub(super) value: f64,
    pub(super) in_words: bool,
}

/// The numbers in normalised `text` that could be money, in order.
pub(super) fn numbers(text: &str) -> Vec<Number> {
    let mut found: Vec<Number> = in_digits(text).chain(in_words(text)).collect();
    found.sort_by_key(|number| number.span.start);
    // "5 grand" is found twice, in digits and as "grand".
    found.dedup_by(|later, earlier| later.span.start < earlier.span.end);
    let mut excluded = NEVER_MONEY.find_iter(text).peekable();
    found.retain(|number| {
        while excluded.next_if(|it| it.end() <= number.span.start).is_some() {}
        excluded.peek().is_none_or(|it| it.start() >= number.span.end)
    });
    found
}

fn in_digits(text: &str) -> impl Iterator<Item = Number> {
    DIGITS.captures_iter(text).filter_map(|found| {
        let mut span = found.get(0)?.range();
        let multiplier = found.get(1);
        let ends_sentence =
            text[..span.start].ends_with(|letter: char| letter.is_alphabetic() || letter == '.');
        if ends_sentence && text[span.clone()].starts_with('.') {
            span.start += 1;
        }
        let digits = text[span.start..multiplier.map_or(span.end, |it| it.start())].trim_end();
        let value = parse_digits(digits, multiplier.is_some())?;
        // "700 hundred" is a slip for 700.
        let value = value
            * multiplier.and_then(|it| scale(it.as_str())).filter(|&scale| value < scale).unwrap_or(1.0);
        Some(Number { span, value, in_words: false })
    })
}

/// Reads "1,200.50", "1.200,50" and "1 200" alike. A lone mark before three digits groups thousands,
/// because no price has three decimals.
fn parse_digits(digits: &str, is_scaled: bool) -> Option<f64> {
    let mark = digits.rfind(['.', ',']).filter(|&at| {
        digits[at + 1..].trim_start().len() != 3 || is_scaled || matches!(&digits[..at], "" | "0")
    });
    let (whole, fraction) = digits.split_at(mark.unwrap_or(digits.len()));
    let only_digits = |part: &str| part.chars().filter(char::is_ascii_digit).collect::<String>();
    format!("0{}.{}0", only_digits(whole), only_digits(fraction)).parse().ok()
}

fn scale(word: &str) -> Option<f64> {
    match word {
        "hundred" => Some(1e2),
        "k" | "grand" | "thousand" => Some(1e3),
        "lakh" | "lakhs" => Some(1e5),
        "million" | "mil" => Some(1e6),
        "crore" | "crores" => Some(1e7),
        _ => None,
    }
}

fn small_number(word: &str) -> Option<f64> {
    const UNITS: &str = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen";
    const TENS: &str = "twenty thirty forty fifty sixty seventy eighty ninety";
    let word = if word == "fourty" { "forty" } else { word };
    let place = |list: &str| list.split(' ').position(|name| name == word).map(|index| index as f64);
    place(UNITS).map(|index| index + 1.0).or_else(|| place(TENS).map(|index| (index + 2.0) * 10.0))
}

/// A number that is being read word by word.
#[derive(Default)]
struct Spelled {
    thousands: f64,
    rest: f64,
}

impl Spelled {
    /// Takes the next word, if it carries the number on.
    fn extend(&mut self, word: &str) -> bool {
        let below_hundred = self.rest % 100.0;
        match (small_number(word), scale(word).filter(|_| word.len() > 3)) {
            (Some(value), _) if below_hundred == 0.0 => self.rest += value,
            (Some(value), _) if value < 10.0 && below_hundred >= 20.0 && below_hundred % 10.0 == 0.0 => {
                self.rest += value
            }
            // "Two fifty" is 250.
            (Some(value), _) if value >= 10.0 && self.rest < 100.0 => self.rest = self.rest * 100.0 + value,
            (_, Some(100.0)) if self.rest < 100.0 => self.rest = self.rest.max(1.0) * 100.0,
            (_, Some(scale)) if scale > 100.0 => {
                (self.thousands, self.rest) = (self.thousands + self.rest.max(1.0) * scale, 0.0)
            }
            _ => return false,
        }
        true
    }

    fn value(&self) -> f64 {
        self.thousands + self.rest
    }
}

fn in_words(text: &str) -> Vec<Number> {
    let mut found = Vec::new();
    let mut words = WORD.find_iter(text).peekable();
    while let Some(first) = words.next() {
        let mut spelled = Spelled::default();
        if !spelled.extend(first.as_str()) {
            continue;
        }
        let mut span = first.range();
        while let Some(word) = words.peek() {
            let after_scale = spelled.value() % 100.0 == 0.0;
            let gap = &text[span.end..word.start()];
            if after_scale && gap == " " && word.as_str() == "and" {
                words.next();
            } else if matches!(gap, " " | "-" | " and ") && spelled.extend(word.as_str()) {
                span.end = word.end();
                words.next();
            } else {
                break;
            }
        }
        // A lone "one" is nearly always a pronoun.
        if &text[span.clone()] != "one" || text[span.end..].starts_with(" dollar") {
            found.push(Number { span, value: spelled.value(), in_words: true });
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<f64> {
        numbers(text).iter().map(|number| number.value).collect()
    }

    #[test]
    fn digits_in_every_convention() {
        let text =
            "1,200.50 or 1.200,50 or 1 200 or 1'200 or 1.200 or 12,5 or 1.5k or 5 grand or .50 or fine.25";
        assert_eq!(values(text), [1200.5, 1200.5, 1200.0, 1200.0, 1200.0, 12.5, 1500.0, 5000.0, 0.5, 25.0]);
    }

    #[test]
    fn words() {
        let text =
            "two fifty, two hundred and five, twelve hundred, a grand, sixty-five, one twenty five, this one";
        assert_eq!(values(text), [250.0, 205.0, 1200.0, 1000.0, 65.0, 125.0]);
    }

    #[test]
    fn phone_numbers_times_and_addresses_are_not_money() {
        assert_eq!(
            values("call 415-555-1234 or 555-0142 at 4:30 on 7/31, see www.a.example/300, 100-120"),
            [100.0, 120.0]
        );
    }
}
