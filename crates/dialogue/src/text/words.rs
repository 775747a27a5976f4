//! Words, and whether a keyword has been said in any of its forms.

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use super::{normalise, patterns};

patterns! {
    /// Scripts that are written without spaces count a character as a word.
    WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|[$€£]?[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+(?:'(?:s|t|m|d|ll|re|ve)\b|\+\+|#)?";
    SENTENCE_END = r"[.!?]+\s";
}

/// Stands between sentences in [`spoken`].
const BREAK: &str = ".";
/// Spelt like a form of another word, but words of their own.
const LOOKALIKES: [&str; 6] = ["news", "evening", "goods", "wedding", "seed", "wicked"];

/// Each word, then its irregular forms. Those that are common words in their own right, such as
/// "left" and "bit", are not listed.
const IRREGULAR: &str = "become became|begin began begun|break broke broken|bring brought|build built|buy bought|catch caught|child children|choose chose chosen|\
    come came|die dying|leaf leaves|lie lying|person people|quiz quizzes|draw drew drawn|drink drank|drive drove driven|eat ate eaten|fall fell fallen|feed fed|feel felt|fight fought|find found|fly flew flown|foot feet|\
    forget forgot forgotten|freeze froze frozen|get got gotten|give gave given|go went gone|grow grew grown|hang hung|hear heard|hide hid hidden|hold held|keep kept|\
    knife knives|know knew known|lead led|learn learnt|lose lost|make made|man men|mean meant|meet met|mouse mice|pay paid|ride rode ridden|run ran|say said|\
    see saw seen|sell sold|send sent|shoot shot|sing sang sung|sit sat|sleep slept|speak spoke spoken|spend spent|stand stood|steal stole stolen|stick stuck|\
    swim swam|take took taken|teach taught|tell told|think thought|throw threw thrown|tooth teeth|understand understood|wake woke|wear wore worn|wife wives|\
    win won|wolf wolves|woman women|write wrote written";

/// Words that make no topic.
const FUNCTION_WORDS: &str = "a about above actually after again all almost already also always am an and another any anything are around as ask at away back be because been \
    before being best better between both but by can come could definitely did do does doing done down during each either else enough even ever every everything few for from get \
    give glad go going good got great had has have having he hello her here hey hi him his how however i if in into is it its just know let like little look looking lot love made make many may maybe me \
    might more most much must my need never next nice no not nothing now of off often oh ok okay on once one only onto or other our out over own perhaps please probably quite rather really \
    recommend right same say see shall she should since so some someone something soon sorry still such suggest sure take tell than thank thanks that the their them then there these they thing things think this \
    those though through to today too try trying under until up upon us very want was way we well were what when where whether which while who why will with within without worth would yes yet you your yours";

/// The words of `text`, in lower case and with no possessive ending.
pub fn words(text: &str) -> Vec<String> {
    WORD.find_iter(&normalise(text)).map(|word| word.as_str().trim_end_matches("'s").to_owned()).collect()
}

/// As [`words`], with a mark between sentences, so that no phrase is heard across two.
pub fn spoken(text: &str) -> Vec<String> {
    let sentences: Vec<Vec<String>> =
        SENTENCE_END.split(text).map(words).filter(|it| !it.is_empty()).collect();
    sentences.join(&BREAK.to_owned())
}

/// Whether `word` could not be a topic by itself.
pub fn is_function_word(word: &str) -> bool {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| FUNCTION_WORDS.split(' ').collect());
    KNOWN.contains(word) || word.contains('\'')
}

/// A [`Run`] over this many bytes is indexed, so that searching it for many phrases is not quadratic.
const MIN_INDEXED_LENGTH: usize = 2048;
/// The bytes of each suffix that the index is sorted by.
const INDEX_KEY_LENGTH: usize = 256;

/// Words in one string, for phrase search.
pub struct Run {
    text: String,
    /// The offset of the space before each word, sorted by the text from there.
    suffix_array: OnceLock<Vec<usize>>,
}

impl From<String> for Run {
    fn from(text: String) -> Self {
        Self { text, suffix_array: OnceLock::new() }
    }
}

impl Run {
    /// Joins `words`.
    pub fn new(words: &[String]) -> Self {
        format!(" {} ", words.join(" ")).into()
    }

    /// Whether it has all of `phrase` in a row, letter for letter.
    pub fn contains(&self, phrase: &Self) -> bool {
        if phrase.text.trim().is_empty() {
            return false;
        }
        let (text, key_length) = (self.text.as_bytes(), phrase.text.len().min(INDEX_KEY_LENGTH));
        if text.len() > MIN_INDEXED_LENGTH {
            let get_key = |start: usize, length: usize| &text[start..text.len().min(start + length)];
            let suffix_array = self.suffix_array.get_or_init(|| {
                let mut starts: Vec<usize> = self.text.match_indices(' ').map(|(start, _)| start).collect();
                starts.sort_unstable_by_key(|&start| get_key(start, INDEX_KEY_LENGTH));
                starts
            });
            let key = &phrase.text.as_bytes()[..key_length];
            let has_key =
                suffix_array.binary_search_by_key(&key, |&start| get_key(start, key_length)).is_ok();
            if !has_key || key_length == phrase.text.len() {
                return has_key;
            }
        }
        self.text.contains(&phrase.text)
    }

    /// Whether it has `phrase`, and what comes before that in its sentence does not deny it.
    pub fn asserts(&self, phrase: &Self) -> bool {
        let denies = |word: &str| ["not", "never", "cannot"].contains(&word) || word.ends_with("n't");
        let lead = self
            .text
            .rfind(&phrase.text)
            .map(|at| self.text[..at].rsplit(' ').take_while(|word| *word != BREAK));
        lead.is_some_and(|lead| !lead.take(8).any(denies))
    }

    /// Its text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// What is left with `phrase` taken out.
    pub fn without(&self, phrase: &Self) -> Self {
        self.text.replace(&phrase.text, " . ").into()
    }
}

/// A word or a phrase to listen for.
#[derive(Clone, Debug)]
pub struct Keyword {
    lead: Vec<String>,
    /// Its last word as given, then that word's plurals and tenses.
    forms: Vec<String>,
}

impl Keyword {
    /// Listens for `text`.
    pub fn new(text: &str) -> Self {
        let mut lead = spoken(text);
        let forms = lead.pop().map_or_else(Vec::new, |last| inflections(&last));
        Self { lead, forms }
    }

    /// Every form, if it is one word.
    pub fn forms(&self) -> &[String] {
        if self.lead.is_empty() { &self.forms } else { &[] }
    }

    /// If `words` starts with it: how many words that takes, and whether it is just as given.
    pub fn opens(&self, words: &[String]) -> Option<(usize, bool)> {
        let last = words.strip_prefix(self.lead.as_slice())?.first()?;
        self.forms.iter().position(|form| form == last).map(|form| (self.lead.len() + 1, form == 0))
    }

    /// What follows its first mention in `words`.
    pub fn after<'a>(&self, words: &'a [String]) -> Option<&'a [String]> {
        (0..words.len()).find_map(|at| self.opens(&words[at..]).map(|(length, _)| &words[at + length..]))
    }
}

/// How many of `keywords` are said in `words` one after another, from the first.
pub fn said_in_order(keywords: &[Keyword], mut words: &[String]) -> usize {
    keywords.iter().take_while(|keyword| keyword.after(words).inspect(|rest| words = rest).is_some()).count()
}

/// Spelling rules, not stems: a stemmer would hear "university" as "universe" and "care" as "car".
fn inflections(word: &str) -> Vec<String> {
    let mut forms = vec![word.to_owned()];
    let irregular = IRREGULAR.split('|').find_map(|entry| entry.strip_prefix(word)?.strip_prefix(' '));
    forms.extend(irregular.into_iter().flat_map(|listed| listed.split(' ')).map(String::from));
    let is_vowel = |letter: &u8| b"aeiou".contains(letter);
    let (stem, endings): (&str, &[&str]) = match word.as_bytes() {
        b"go" | b"do" => (word, &["es", "ing"]),
        letters if letters.len() < 3 || !letters.iter().all(u8::is_ascii_lowercase) => return forms,
        [.., b'e', b'e'] => (word, &["s", "ing"]),
        [.., b'e'] => (&word[..word.len() - 1], &["es", "ed", "ing"]),
        [.., before, b'y'] if !is_vowel(before) => (&word[..word.len() - 1], &["ies", "ied", "ying"]),
        [.., b's' | b'x' | b'z'] | [.., b'c' | b's', b'h'] => (word, &["es", "ed", "ing"]),
        [.., b'o'] => (word, &["s", "es", "ed", "ing"]),
        [lead @ .., before, vowel, last]
            if !is_vowel(before) && is_vowel(vowel) && !b"aeiuwy".contains(last) =>
        {
            forms.extend(["ed", "ing"].map(|ending| format!("{word}{}{ending}", char::from(*last))));
            // A word of one syllable always doubles its last letter.
            (word, if lead.iter().any(is_vowel) { &["s", "ed", "ing"] } else { &["s"] })
        }
        _ => (word, &["s", "ed", "ing"]),
    };
    forms.extend(endings.iter().map(|ending| format!("{stem}{ending}")));
    forms.retain(|form| form == word || !LOOKALIKES.contains(&form.as_str()));
    forms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_indexed_run_finds_the_same_phrases_as_a_scan() {
        let text: Vec<String> = (0..3000_usize).map(|index| format!("é{}", index * index % 41)).collect();
        let run = Run::new(&text);
        for length in [1, 2, 3, 80] {
            for window in text.windows(length).step_by(7).chain([&text[text.len() - length..]]) {
                let mut altered = window.to_vec();
                altered[length - 1].push('1');
                assert!(run.contains(&Run::new(window)));
                assert_eq!(
                    run.contains(&Run::new(&altered)),
                    text.windows(length).any(|other| other == altered)
                );
            }
        }
    }

    #[test]
    fn a_keyword_is_heard_in_its_own_forms_alone() {
        let hears = |keyword, text| Keyword::new(keyword).after(&spoken(text)).is_some();
        let heard = [
            ("hobby", "Hobbies?"),
            ("run", "running"),
            ("stick", "I'm stuck"),
            ("dog", "my dog’s bed"),
            ("hike", "hiking"),
            ("New York", "in new  york!"),
            ("电影", "我喜欢电影"),
        ];
        for (keyword, text) in heard {
            assert!(hears(keyword, text), "{keyword}");
        }
        for (keyword, text) in [
            ("car", "he cares, cared and is caring"),
            ("cat", "catalog"),
            ("can", "can't"),
            ("C++", "a C"),
            ("new", "the news"),
            ("hot dog", "It is hot. Dogs hate it"),
            ("New York", "york"),
        ] {
            assert!(!hears(keyword, text), "{keyword}");
        }
    }
}
