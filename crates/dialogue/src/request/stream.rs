//! Cuts a stream into JSON documents, so that a bad one does not take its neighbours with it.
//!
//! A JSON parser cannot do this: after a syntax error it has no way to find the next document.

use std::io::{self, BufReader, Bytes, Read};
use std::iter::Peekable;

use super::{MAX_BYTES, RequestError, decode_request};

/// The documents in a stream: on one line each, on several, or back to back. Each is yielded as soon
/// as its last byte has been read.
pub struct Documents<R: Read> {
    input: Peekable<Bytes<BufReader<R>>>,
    /// Whether the rest of a bad document is still to be passed over.
    recovering: bool,
    at_line_start: bool,
    /// The start of a request that was read as part of the unfinished one before it.
    carried: Vec<u8>,
}

impl<R: Read> Documents<R> {
    /// Reads documents from UTF-8 `input`.
    pub fn new(input: R) -> Self {
        Self {
            input: BufReader::new(input).bytes().peekable(),
            recovering: false,
            at_line_start: true,
            carried: Vec::new(),
        }
    }

    fn peek(&mut self) -> io::Result<Option<u8>> {
        match self.input.next_if(Result::is_err) {
            Some(error) => error.map(Some),
            None => Ok(self.input.peek().and_then(|byte| byte.as_ref().ok().copied())),
        }
    }

    fn advance(&mut self, byte: u8) {
        self.input.next();
        self.at_line_start = byte == b'\n';
    }

    /// Moves to the first byte of the next document; false at the end of the stream.
    fn find_start(&mut self) -> io::Result<bool> {
        if !self.carried.is_empty() {
            return Ok(true);
        }
        while let Some(byte) = self.peek()? {
            // The remains of a pretty-printed document are indented, or start with punctuation.
            let may_start = !self.recovering || (self.at_line_start && !b"}],\"".contains(&byte));
            if may_start && !byte.is_ascii_whitespace() {
                self.recovering = false;
                return Ok(true);
            }
            self.advance(byte);
        }
        Ok(false)
    }

    fn read_document(&mut self) -> io::Result<Result<String, RequestError>> {
        let mut document = std::mem::take(&mut self.carried);
        let mut scanner = Scanner::default();
        for &byte in &document {
            scanner.ends_at(byte);
        }
        // Where an object opens a line inside this document, and its depth.
        let mut nested = None;
        while let Some(byte) = self.peek()? {
            if self.at_line_start && byte == b'{' && scanner.depth > 0 {
                if !scanner.expects_value() {
                    break;
                }
                nested = Some((document.len(), scanner.depth + 1));
            }
            self.advance(byte);
            document.push(byte);
            if document.len() > MAX_BYTES {
                self.recovering = true;
                return Ok(Err(RequestError::too_large()));
            }
            if let Some(is_whole) = scanner.ends_at(byte) {
                self.recovering = !is_whole;
                break;
            }
            nested = nested.filter(|&(_, depth)| depth <= scanner.depth);
            // Only a request has a goal, so that object was the next request.
            if let Some((start, _)) = nested.filter(|_| byte == b':' && document.ends_with(b"\"goal\":")) {
                self.carried = document.split_off(start);
                break;
            }
        }
        Ok(decode_request(document))
    }
}

impl<R: Read> Iterator for Documents<R> {
    type Item = io::Result<Result<String, RequestError>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.find_start().and_then(|found| found.then(|| self.read_document()).transpose()).transpose()
    }
}

/// Follows the brackets and strings of one document.
#[derive(Default)]
struct Scanner {
    depth: usize,
    in_string: bool,
    escaped: bool,
    last_token: u8,
}

impl Scanner {
    fn expects_value(&self) -> bool {
        b"[,:".contains(&self.last_token)
    }

    /// Takes the next byte. If the document ends with it, tells whether it ended properly.
    fn ends_at(&mut self, byte: u8) -> Option<bool> {
        if byte == b'\n' && (self.in_string || self.depth == 0) {
            return Some(false);
        }
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            b'}' | b']' if !self.in_string && self.depth > 0 => {
                self.depth -= 1;
                if self.depth == 0 {
                    return Some(true);
                }
            }
            _ => {}
        }
        if !byte.is_ascii_whitespace() {
            self.last_token = byte;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(input: &str) -> Vec<String> {
        let documents = Documents::new(input.as_bytes());
        documents
            .map(|it| it.unwrap().map_or_else(|error| error.message, |text| text.trim().into()))
            .collect()
    }

    #[test]
    fn documents_may_share_a_line_or_span_several() {
        let unindented = "{\"goal\":1,\"messages\":[\n{\"a\":\"}\\\"\"},\n{}\n]}";
        assert_eq!(split(&format!("{{}}{{}} \r\n\n{unindented}")), ["{}", "{}", unindented]);
    }

    #[test]
    fn a_broken_document_leaves_the_next_one_whole() {
        let next = "{\"seed\":1,\"goal\":{}}";
        for broken in ["nonsense", "{\"goal\": {\"a\": 1", "{\"goal\":", "{\"a\": [1,", "{\"a\": \"open"] {
            assert_eq!(split(&format!("{broken}\n{next}\n")), [broken, next]);
        }
        assert_eq!(split(&format!("{{\n  \"a\": \"open\n  \"b\": {{}}\n}}\n{next}")).len(), 2);
    }

    #[test]
    fn an_oversized_document_is_refused_and_passed_over() {
        let found = split(&format!("{{\"a\":\"{}\"}}\n{{}}", "x".repeat(MAX_BYTES)));
        assert_eq!(found, ["the request is over the limit of 4 MiB", "{}"]);
    }
}
