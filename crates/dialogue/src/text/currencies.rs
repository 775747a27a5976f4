//! Which currency an amount is in.

use std::ops::Range;

use crate::Currency;

/// Each currency's name, the sign or word that it shares with others, and its own spellings.
const CURRENCIES: [(&str, &str, &[&str]); 22] = [
    ("USD", "$", &["usd", "us$", "us dollars"]),
    ("CAD", "$", &["cad", "c$", "ca$", "canadian"]),
    ("AUD", "$", &["aud", "a$", "au$", "australian"]),
    ("NZD", "$", &["nzd", "nz$"]),
    ("HKD", "$", &["hkd", "hk$"]),
    ("SGD", "$", &["sgd", "s$"]),
    ("MXN", "$", &["mxn", "pesos", "peso"]),
    ("BRL", "", &["brl", "r$", "reais"]),
    ("€", "", &["eur", "€", "euros", "euro"]),
    ("£", "", &["gbp", "£", "pounds", "pound", "quid"]),
    ("JPY", "¥", &["jpy", "yen"]),
    ("CNY", "¥", &["cny", "rmb", "yuan"]),
    ("₹", "", &["inr", "₹", "rs", "rs.", "rupees", "rupee"]),
    ("CHF", "", &["chf", "francs"]),
    ("SEK", "kr", &["sek", "kronor"]),
    ("NOK", "kr", &["nok"]),
    ("DKK", "kr", &["dkk"]),
    ("PLN", "", &["pln", "zł", "zloty"]),
    ("₽", "", &["rub", "₽", "rubles", "roubles"]),
    ("₩", "", &["krw", "₩"]),
    ("BTC", "", &["btc", "₿", "bitcoin", "bitcoins"]),
    ("ETH", "", &["eth", "dogecoin", "usdt"]),
];

/// Signs and words that several currencies share, each with the currency that it means unless the
/// goal names another.
const SHARED: [(&str, &str, &[&str]); 3] = [
    ("$", "USD", &["$", "dollars", "dollar", "bucks", "buck"]),
    ("¥", "JPY", &["¥"]),
    ("kr", "SEK", &["kr", "kroner"]),
];

/// What is written beside an amount.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    /// No currency.
    None,
    /// The goal's currency.
    Ours,
    /// Another one.
    Foreign(&'static str),
}

/// Whether normalised `text` is a spelling of a known currency.
pub(super) fn is_currency(text: &str) -> bool {
    CURRENCIES.iter().chain(&SHARED).any(|(_, _, spellings)| spellings.contains(&text))
}

/// The currency mark next to `span` in normalised `text`. Of two, a foreign one counts.
pub(super) fn mark(text: &str, span: &Range<usize>, ours: &Currency) -> Mark {
    let (before, after) =
        (text[..span.start].trim_end_matches(' '), text[span.end..].trim_start_matches([' ', '$']));
    let after = after.strip_prefix("in ").unwrap_or(after);
    let is_beside = |spelling: &&str| {
        let is_code = spelling.len() <= 3 || !spelling.ends_with(char::is_alphabetic);
        let leads = before.strip_suffix(spelling).is_some_and(|rest| {
            is_code && !(spelling.starts_with(char::is_alphabetic) && rest.ends_with(char::is_alphabetic))
        });
        let follows = [after, text[span.end..].trim_start_matches(' ')].iter().any(|after| {
            after.strip_prefix(spelling).is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        });
        leads || follows
    };
    let our_spelling = ours.as_str().to_lowercase();
    let our_spelling = our_spelling.as_str();
    let our_name = SHARED.iter().find(|it| it.2.contains(&our_spelling)).map(|it| it.1);
    let our_entry = CURRENCIES.iter().find(|it| Some(it.0) == our_name || it.2.contains(&our_spelling));

    if let Some(entry) = CURRENCIES.iter().find(|it| it.2.iter().any(is_beside)) {
        return if Some(entry) == our_entry { Mark::Ours } else { Mark::Foreign(entry.0) };
    }
    match SHARED.iter().find(|it| it.2.iter().any(is_beside)) {
        _ if is_beside(&our_spelling) => Mark::Ours,
        Some((sign, ..)) if our_entry.is_some_and(|entry| entry.1 == *sign) => Mark::Ours,
        Some((sign, ..)) => Mark::Foreign(sign),
        None => Mark::None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_depend_on_the_goal() {
        let cases = [
            ("$200", "$", Mark::Ours),
            ("200 bucks", "USD", Mark::Ours),
            ("$200", "CAD", Mark::Ours),
            ("$200 cad", "$", Mark::Foreign("CAD")),
            ("200€", "$", Mark::Foreign("€")),
            ("200 in euros", "$", Mark::Foreign("€")),
            ("$200", "€", Mark::Foreign("$")),
            ("eur 200", "€", Mark::Ours),
            ("200 lei", "lei", Mark::Ours),
            ("yours 200 cadillac", "$", Mark::None),
        ];
        for (text, ours, expected) in cases {
            let start = text.find("200").unwrap();
            assert_eq!(
                mark(text, &(start..start + 3), &ours.to_string().try_into().unwrap()),
                expected,
                "{text}"
            );
        }
    }
}
