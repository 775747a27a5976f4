//! Lays a script out as tokens and masks, and reads the words off again.

use std::ops::{Range, RangeInclusive};

use forespeak_dialogue::Random;
use forespeak_dialogue::script::{AMOUNT, Line, MASK, Pin, Script, Stretch, Tag, Words, tag_text};
use forespeak_nn::language::Tokenizer;
use rand::RngExt;

use crate::{Error, RequestError};

/// The most tokens of the header and of the history. Every pass pays for them.
const HEADER_TOKENS: usize = 40;
const HISTORY_TOKENS: usize = 96;
/// What the model reads for an amount.
const AMOUNT_TEXT: &str = " $";

/// What a position of a canvas is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// Part of the header, a speaker or a separator.
    Frame,
    /// A given tag.
    Tag,
    /// Part of a turn that was said.
    Said,
    /// Pinned inside the plan.
    Pinned,
    /// A mask.
    Open,
    /// The mask that starts a turn.
    OpenFirst,
    /// The mask after a pin.
    OpenAfterPin,
    /// A masked tag.
    OpenTag,
}

/// A stretch of a turn's words.
#[derive(Clone, Debug)]
pub(super) enum Piece {
    /// Shown as the caller wrote it, whatever the tokenizer makes of it.
    Pinned(String),
    Drawn(Range<usize>),
}

/// See the [module](self).
#[derive(Clone, Debug, Default)]
pub struct Canvas {
    /// Its tokens.
    pub tokens: Vec<i32>,
    /// What each is.
    pub cells: Vec<Cell>,
    /// The pieces of each turn of the plan.
    pub(super) turns: Vec<Vec<Piece>>,
}

impl Canvas {
    fn push(&mut self, tokens: impl IntoIterator<Item = i32>, cell: Cell) {
        self.tokens.extend(tokens);
        self.cells.resize(self.tokens.len(), cell);
    }

    /// Adds `count` masks, which is at least one.
    fn open(&mut self, mask: i32, count: usize) -> Piece {
        let start = self.tokens.len();
        let first =
            if self.cells.last() == Some(&Cell::Frame) { Cell::OpenFirst } else { Cell::OpenAfterPin };
        self.push([mask], first);
        self.push(vec![mask; count - 1], Cell::Open);
        Piece::Drawn(start..start + count)
    }

    fn append(&mut self, other: &Self) {
        let start = self.tokens.len();
        let shift = |piece: &Piece| match piece {
            Piece::Drawn(range) => Piece::Drawn(start + range.start..start + range.end),
            pinned => pinned.clone(),
        };
        self.turns.extend(other.turns.iter().map(|pieces| pieces.iter().map(shift).collect()));
        self.tokens.extend(&other.tokens);
        self.cells.extend(&other.cells);
    }

    /// The text of each turn of the plan, with `tokens` in place of its own.
    pub(super) fn texts(&self, tokens: &[i32], tokenizer: &Tokenizer) -> Vec<String> {
        let run = |run: &[i32]| match run[0] {
            mask if mask == tokenizer.mask => format!(" {}", MASK.to_string().repeat(run.len())),
            first => format!(
                "{}{}",
                if tokenizer.starts_word(first) { " " } else { "" },
                tokenizer.decode(run).trim().trim_start_matches("##")
            ),
        };
        let piece = |piece: &Piece| match piece {
            Piece::Pinned(text) => spaced(text),
            Piece::Drawn(range) => tokens[range.clone()]
                .chunk_by(|&a, &b| (a == tokenizer.mask) == (b == tokenizer.mask))
                .map(run)
                .collect(),
        };
        self.turns.iter().map(|pieces| pieces.iter().map(piece).collect::<String>().trim().into()).collect()
    }
}

/// A tokenizer and a window.
pub struct Layout<'a> {
    /// The tokenizer.
    pub tokenizer: &'a Tokenizer,
    /// The most tokens on a canvas.
    pub window: usize,
}

impl Layout<'_> {
    /// A canvas for drafting. The history gives way first, then the header, then the turns' own
    /// slack; no pin is ever dropped.
    pub fn lay_out(&self, script: &Script, random: &mut Random) -> Result<Canvas, Error> {
        let room = self.window.saturating_sub(2);
        let mut plan = |is_tight| -> Result<Canvas, Error> {
            let mut plan = Canvas::default();
            for line in &script.plan {
                plan.append(&self.planned(line, is_tight, random)?);
            }
            Ok(plan)
        };
        let roomy = plan(false)?;
        let plan = if roomy.tokens.len() <= room { roomy } else { plan(true)? };
        let Some(room) = room.checked_sub(plan.tokens.len()) else {
            return Err(self.too_long(script, &plan).into());
        };

        let mut canvas = self.opening(&script.header, room)?;
        let mut room = HISTORY_TOKENS.min(room.saturating_sub(canvas.tokens.len()));
        let mut history = Vec::new();
        for line in script.history.iter().rev() {
            // Only the latest turn is worth cutting to fit.
            let said = self.said(line, if history.is_empty() { room } else { usize::MAX })?;
            let Some(left) = room.checked_sub(said.tokens.len()) else { break };
            room = left;
            history.push(said);
        }
        history.iter().rev().chain([&plan]).for_each(|part| canvas.append(part));
        canvas.push(self.tokenizer.end, Cell::Frame);
        Ok(canvas)
    }

    /// A recorded conversation, on as many canvases as it takes.
    pub fn record(&self, script: &Script) -> Result<Vec<Canvas>, Error> {
        let opening = self.opening(&script.header, self.window / 4)?;
        let mut canvases: Vec<Canvas> = Vec::new();
        for line in &script.history {
            let said = self.said(line, self.window.saturating_sub(opening.tokens.len() + 1))?;
            if opening.tokens.len() + said.tokens.len() >= self.window {
                continue;
            }
            if canvases.last().is_none_or(|last| last.tokens.len() + said.tokens.len() >= self.window) {
                canvases.push(opening.clone());
            }
            canvases.last_mut().expect("one was just added").append(&said);
        }
        canvases.iter_mut().for_each(|canvas| canvas.push(self.tokenizer.end, Cell::Frame));
        Ok(canvases)
    }

    fn too_long(&self, script: &Script, plan: &Canvas) -> RequestError {
        let has_target = script.plan.iter().any(|line| matches!(line.words, Words::Given(_)));
        let (field, remedy) = match script.plan[0].tag {
            _ if script.plan.iter().any(|line| matches!(line.words, Words::Laid(_))) => ("pins", "pin less"),
            Tag::None if has_target => ("goal", "give fewer topics or shorter utterances"),
            Tag::None => ("goal.keywords", "give fewer keywords, or draft fewer turns with `lookahead`"),
            _ => ("lookahead", "draft fewer turns"),
        };
        let needed = plan.tokens.len() + 2;
        RequestError::at(
            field,
            format!(
                "the plan needs {needed} tokens, but the drafter's window holds {}: {remedy}",
                self.window
            ),
        )
    }

    fn encode(&self, text: &str) -> Result<Vec<i32>, Error> {
        let mut tokens = Vec::new();
        for (index, part) in text.split(AMOUNT).enumerate() {
            if index > 0 {
                tokens.extend(self.tokenizer.encode(AMOUNT_TEXT)?);
            }
            tokens.extend(self.tokenizer.encode(part.trim_end())?);
        }
        Ok(tokens)
    }

    fn opening(&self, header: &str, room: usize) -> Result<Canvas, Error> {
        let mut canvas = Canvas::default();
        canvas.push(self.tokenizer.start, Cell::Frame);
        canvas.push(self.encode(header)?.into_iter().take(HEADER_TOKENS.min(room)), Cell::Frame);
        Ok(canvas)
    }

    fn head(&self, line: &Line) -> Result<Canvas, Error> {
        let mut canvas = Canvas::default();
        canvas.push(self.tokenizer.encode(&format!("\n{}", line.speaker))?, Cell::Frame);
        match line.tag {
            Tag::None => {}
            Tag::Given(tag) => canvas.push(self.tokenizer.encode(&format!(" {}", tag_text(tag)))?, Cell::Tag),
            Tag::Open => canvas.push([self.tokenizer.mask], Cell::OpenTag),
        }
        canvas.push(self.tokenizer.encode(":")?, Cell::Frame);
        Ok(canvas)
    }

    /// A turn of the history, with as much of its end as fits in `room`.
    fn said(&self, line: &Line, room: usize) -> Result<Canvas, Error> {
        let mut canvas = self.head(line)?;
        if let Words::Given(text) = &line.words {
            let tokens = self.encode(&format!(" {text}"))?;
            let cut = tokens.len().saturating_sub(room.saturating_sub(canvas.tokens.len()));
            canvas.push(tokens.into_iter().skip(cut), Cell::Said);
        }
        Ok(canvas)
    }

    fn planned(&self, line: &Line, is_tight: bool, random: &mut Random) -> Result<Canvas, Error> {
        let mut canvas = self.head(line)?;
        let (pins, length) = match &line.words {
            Words::Given(text) => {
                canvas.push(self.encode(&format!(" {text}"))?, Cell::Pinned);
                return Ok(Canvas { turns: vec![vec![Piece::Pinned(text.clone())]], ..canvas });
            }
            Words::Laid(stretches) => return self.laid(canvas, stretches),
            Words::Open { pins, length } => (pins, length),
        };
        let encode = |pin: &Pin| match pin {
            Pin::Word(word) => Ok((self.tokenizer.encode(&format!(" {word}"))?, word.clone())),
            Pin::Amount(shown) => Ok((self.tokenizer.encode(AMOUNT_TEXT)?, shown.clone())),
        };
        let pins = pins.iter().map(encode).collect::<Result<Vec<_>, Error>>()?;
        let pinned = pins.iter().map(|(tokens, _)| tokens.len()).sum();
        let gaps = gaps(pins.len(), pinned, if is_tight { 0..=0 } else { length.clone() }, random);

        let (mut pieces, mut pins) = (Vec::new(), pins.into_iter());
        for gap in gaps {
            pieces.push(canvas.open(self.tokenizer.mask, gap));
            if let Some((tokens, shown)) = pins.next() {
                canvas.push(tokens, Cell::Pinned);
                pieces.push(Piece::Pinned(shown));
            }
        }
        Ok(Canvas { turns: vec![pieces], ..canvas })
    }

    fn laid(&self, mut canvas: Canvas, stretches: &[Stretch]) -> Result<Canvas, Error> {
        let mut pieces = Vec::new();
        for stretch in stretches {
            pieces.push(match stretch {
                Stretch::Masks(count) => canvas.open(self.tokenizer.mask, *count),
                Stretch::Kept { shown, read } => {
                    canvas.push(self.encode(&spaced(read))?, Cell::Pinned);
                    Piece::Pinned(shown.clone())
                }
            });
        }
        Ok(Canvas { turns: vec![pieces], ..canvas })
    }
}

/// Pinned text, as it follows other words.
fn spaced(text: &str) -> String {
    let is_attached =
        text.starts_with([',', '.', '!', '?', ';']) && !text[1..].starts_with(char::is_alphanumeric);
    if is_attached { text.into() } else { format!(" {text}") }
}

/// The masks before, between and after `pins` pins of `pinned` tokens in all. They fall at random,
/// since nothing tells where in a sentence a word belongs.
fn gaps(pins: usize, pinned: usize, length: RangeInclusive<usize>, random: &mut Random) -> Vec<usize> {
    let mut gaps = vec![1; pins + 1];
    gaps[0] = if pins == 0 { 4 } else { 2 };
    let least = pinned + gaps.iter().sum::<usize>();
    let roomy = if *length.end() == 0 { 0 } else { least + 2 * pins };
    for _ in least..random.random_range(length).max(roomy) {
        gaps[random.random_range(0..=pins)] += 1;
    }
    gaps
}
