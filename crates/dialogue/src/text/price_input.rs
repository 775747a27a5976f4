//! Parses a form field or a spreadsheet cell that holds one price, with the number parser of messages.

use serde::Serialize;

use super::currencies::is_currency;
use super::numbers::numbers;
use super::{normalise, patterns};
use crate::Price;
use crate::request::RequestError;

patterns! {
    /// Digits with a decimal point and groups of commas, or the reverse. Indian groups have two digits.
    WELL_FORMED = r"^(?:[0-9]*(?:[.,][0-9]+)?"
        r"|[0-9]{1,3}(?:(?:,[0-9]{2,3})*,[0-9]{3}|(?:[ '][0-9]{3})+)(?:\.[0-9]{1,2})?"
        r"|[0-9]{1,3}(?:(?:\.[0-9]{3})+|(?:[ '][0-9]{3})+)(?:,[0-9]{1,2})?)$";
    /// One separator before three digits. Only `1,200` is surely a group, since `1.200` may be 1.2.
    AMBIGUOUS = r"^(?:[1-9][0-9]*\.|[1-9][0-9]{3,},)[0-9]{3}$";
}

const MAX_LENGTH: usize = 200;

/// The result of [`parse_price`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ParsedPrice {
    /// The amount, or two if the text is ambiguous. The first is the one that a message would mean.
    pub candidates: Vec<f64>,
}

/// Parses `text` as one price, with or without a currency.
pub fn parse_price(text: &str) -> Result<ParsedPrice, RequestError> {
    let create_error = || RequestError::at("text", "must be one price, such as 1200 or 149.50");
    // `normalise` drops `*`, which would join the numbers of `2*50`.
    if text.len() > MAX_LENGTH || text.contains('*') {
        return Err(create_error());
    }
    let text = normalise(text);
    let [number] = &numbers(&text)[..] else { return Err(create_error()) };
    let (prefix, suffix) = (text[..number.span.start].trim(), text[number.span.end..].trim());
    // "120,-" is a whole amount in much of Europe.
    let suffix = suffix.trim_start_matches(",-").trim_start_matches(".-").trim_start();
    let digits =
        text[number.span.clone()].trim_end_matches(|letter: char| letter.is_alphabetic() || letter == ' ');
    let has_scale = digits.len() < number.span.len();
    if !(prefix.is_empty() || is_currency(prefix) || (prefix == "a" && number.in_words))
        || !(suffix.is_empty() || is_currency(suffix))
        || !(number.in_words || WELL_FORMED.is_match(digits))
    {
        return Err(create_error());
    }
    Price::checked(number.value).map_err(|cause| RequestError::at("text", cause))?;
    let decimal = digits.replace(',', ".").parse().ok().filter(|_| !has_scale && AMBIGUOUS.is_match(digits));
    Ok(ParsedPrice { candidates: [number.value].into_iter().chain(decimal).collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_locale_format_is_parsed_and_ambiguity_is_reported() {
        let cases: [(&str, &[f64]); 13] = [
            ("1.200", &[1200.0, 1.2]),
            ("1,200", &[1200.0]),
            ("1.299,50", &[1299.5]),
            ("1,299.50", &[1299.5]),
            ("149,50 €", &[149.5]),
            (" 1\u{202f}200 ", &[1200.0]),
            ("CHF 1'200.-", &[1200.0]),
            ("1,20,000", &[120_000.0]),
            ("1.200.000", &[1_200_000.0]),
            ("0,125", &[0.125]),
            ("$1.5k", &[1500.0]),
            ("two hundred dollars", &[200.0]),
            ("１２０", &[120.0]),
        ];
        for (text, expected) in cases {
            assert_eq!(parse_price(text).unwrap().candidates, expected, "{text}");
        }
    }

    #[test]
    fn text_that_is_not_one_price_is_refused() {
        for text in [
            "",
            "abc",
            "-5",
            "100-120",
            "20%",
            "1,2,3",
            "1,200.505",
            "12abc",
            "1e3",
            "2*50",
            "5m",
            "9999999999999",
        ] {
            assert_eq!(parse_price(text).unwrap_err().field.as_deref(), Some("text"), "{text}");
        }
    }
}
