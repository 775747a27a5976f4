//! Repairs text that a client cut inside an emoji. The fragment becomes U+FFFD.

use std::borrow::Cow;

use super::RequestError;

/// `json` with `\ufffd` in place of each escaped surrogate that lacks its partner. Offsets do not change.
pub fn replace_lone_surrogates(json: &str) -> Cow<'_, str> {
    const ESCAPE_LENGTH: usize = r"\ud83d".len();
    let parse_escape = |start: usize| {
        u16::from_str_radix(json.get(start..start + ESCAPE_LENGTH)?.strip_prefix(r"\u")?, 16).ok()
    };
    let (mut repaired, mut next_start) = (Cow::Borrowed(json), 0);
    for (start, _) in json.match_indices('\\') {
        if start < next_start {
            continue;
        }
        let end = start + ESCAPE_LENGTH;
        next_start = match parse_escape(start) {
            Some(0xd800..=0xdbff) if matches!(parse_escape(end), Some(0xdc00..=0xdfff)) => {
                end + ESCAPE_LENGTH
            }
            Some(0xd800..=0xdfff) => {
                repaired.to_mut().replace_range(start..end, r"\ufffd");
                end
            }
            // Skips the escaped character, which may be another backslash.
            _ => start + 2,
        };
    }
    repaired
}

/// A request's bytes as text. Invalid UTF-8 is refused unless it is the start of an emoji, because in a
/// legacy code page it could be a currency sign.
pub fn decode_request(bytes: Vec<u8>) -> Result<String, RequestError> {
    String::from_utf8(bytes).or_else(|error| {
        let bytes = error.as_bytes();
        if bytes.utf8_chunks().all(|chunk| matches!(chunk.invalid(), [] | [0xf0, 0x9f, ..])) {
            Ok(String::from_utf8_lossy(bytes).into_owned())
        } else {
            Err(RequestError::whole("the request is not UTF-8 text"))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_unpaired_surrogates_are_replaced() {
        for (json, expected) in [
            (r"a\ud83d", r"a\ufffd"),
            (r"\uDE00 \ud83d\n", r"\ufffd \ufffd\n"),
            (r"\ud83d\ud83d\ude00", r"\ufffd\ud83d\ude00"),
            (r"\\ud83d \u00e9 \é \ud8", r"\\ud83d \u00e9 \é \ud8"),
            (r"\\\ud83d", r"\\\ufffd"),
        ] {
            assert_eq!(replace_lone_surrogates(json), expected);
        }
    }

    #[test]
    fn a_cut_emoji_is_decoded_and_a_legacy_code_page_is_refused() {
        assert_eq!(decode_request(b"ok \xf0\x9f\x98\"".into()).unwrap(), "ok \u{fffd}\"");
        assert!(decode_request(b"\xa3300".into()).is_err());
    }
}
