//! Has an LLM word a move, or paraphrase a goal. Code checks whatever it writes.

use forespeak_dialogue::fingerprint;
use forespeak_dialogue::talk::{self, Aim};
use forespeak_llm::{Client, Scene};

use crate::situation::Wording;
use crate::talking::MOST_PARAPHRASES;
use crate::{Answer, Candidate, Decision, Error, Goal, Planner, Request};

fn seed(request: &Request) -> u64 {
    request.seed.unwrap_or_else(|| fingerprint(request.messages.len().to_le_bytes()))
}

impl Planner {
    /// Has `speaker`, or else the local reply model, reword the answer; with neither it stays as it is.
    /// It blocks while it waits. After an error the answer has the phrase book's wording.
    pub fn voice(
        &self,
        speaker: Option<&Client>,
        request: &Request,
        answer: &mut Answer,
    ) -> Result<(), Error> {
        let Some(speaker) = speaker.filter(|_| request.wordings.is_empty()) else {
            return self.replier().map_or(Ok(()), |_| pollster::block_on(self.reword(request, answer)));
        };
        let (made, plain) = (answer.next_move.clone(), answer.wording());
        answer.adopt(Vec::new(), "llm");
        if let Some(count) = request.candidates {
            answer.adopt(self.audition(speaker, request, &made, &plain, count)?, "llm");
        } else if let Some(text) = self.speak(speaker, request, &made, &plain)? {
            (answer.reply, answer.worded_by) = (text, Some("llm"));
            self.assess(request, answer)?;
        }
        Ok(())
    }

    /// `made` in the speaker's words. None if in three tries it gave none that was
    /// [faithful](Self::is_faithful), so that the `plain` wording stands. It blocks while it waits.
    pub fn speak(
        &self,
        speaker: &Client,
        request: &Request,
        made: &Decision,
        plain: &Wording,
    ) -> Result<Option<String>, Error> {
        let checker = self.checker(request, made, plain, "")?;
        let is_faithful = |text: &str| checker.passes(text).unwrap_or(false);
        self.in_scene(request, made, |it| it.speak(speaker, &plain.instruction, &plain.reply, is_faithful))
    }

    /// `count` of the speaker's wordings, [ranked](Self::rank). It is told the facts and the tastes
    /// that bear on the turn. It blocks while it waits.
    pub fn audition(
        &self,
        speaker: &Client,
        request: &Request,
        made: &Decision,
        plain: &Wording,
        count: usize,
    ) -> Result<Vec<Candidate>, Error> {
        let notes = made.context(request).focus().notes().join("\n");
        let texts = self.in_scene(request, made, |it| {
            it.wordings(speaker, [&plain.instruction, &plain.reply, &notes], count)
        })?;
        self.rank(request, made, plain, texts)
    }

    fn in_scene<T>(
        &self,
        request: &Request,
        made: &Decision,
        ask: impl FnOnce(Scene) -> Result<T, forespeak_llm::Error>,
    ) -> Result<T, Error> {
        let situation = self.read(request)?;
        // What commits us is worded without their text, so that they cannot add promises to it.
        let messages = if situation.commits(made)? { &[] } else { &request.messages[..] };
        Ok(ask(Scene { state: &situation.state()?, messages, seed: seed(request) })?)
    }

    /// More ways to say a `reach` or `recommend` goal's target, for [`Request::paraphrases`].
    pub fn paraphrase(&self, paraphraser: &Client, request: &Request) -> Result<Vec<String>, Error> {
        let Goal::Talk(goal) = &request.goal else { return Ok(Vec::new()) };
        let own = talk::paraphrases(goal);
        let Some(first) = own.first().filter(|_| own.len() < MOST_PARAPHRASES) else { return Ok(Vec::new()) };
        let scene =
            Scene { state: &self.read(request)?.state()?, messages: &[], seed: request.seed.unwrap_or(0) };
        let mut made = scene.paraphrase(paraphraser, first, MOST_PARAPHRASES - own.len())?;
        if let Aim::Recommend(it) = &goal.aim {
            made.retain(|text| it.can_be_proposed_by(text));
        }
        Ok(made)
    }
}
